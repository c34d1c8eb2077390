from django.conf import settings
from playwright.sync_api import expect

from datasets.models import Dataset
from modeling import demo
from modeling.models import Run
from msod_site.jobs import foreground
from msod_site.jobs.models import Job, Status
from tests.factories import person
from tests.live import Site, wait_for

PAGES = [
    *("", "samples/", "statistics/", "duplicates/", "alignment/", "imports/"),
    *("labelling/", "review/", "versions/", "experiments/", "jobs/"),
]


def run_long_jobs_briefly():
    """In this process, which has torch already, and for two steps. True once all have ended."""
    for job in Job.objects.filter(status=Status.QUEUED).exclude(queue="short").order_by("pk"):
        for run in Run.objects.filter(job=job):
            Run.objects.filter(pk=run.pk).update(settings=run.settings | {"steps": 2})
        foreground.run(job)
    return not Job.objects.filter(finished_at=None).exists()


def test_the_demo_survives_a_restart_and_fills_every_page(
    transactional_db, shared_site, open_page, client_of
):
    shared_site.stop()
    with Site(settings.HOME, "--demo", "--queues", "short") as site:
        dataset = Dataset.objects.get()
        wait_for(dataset.samples.exists)
        site.stop()
        site.start()
        wait_for(run_long_jobs_briefly, 300)
        build = Job.objects.get(function=demo.BUILD)
        assert (build.status, build.error) == (Status.DONE, "")
        page = open_page(site.url, client_of(person("admin", is_superuser=True)))
        for path in PAGES:
            assert page.goto(f"/datasets/{dataset.pk}/{path}").ok
            expect(page.locator("header .badge")).to_have_text("Synthetic")
            expect(page.locator(".empty:not(#drop)")).to_have_count(0)
    assert Dataset.objects.count() == 1
    assert "Traceback" not in site.output
