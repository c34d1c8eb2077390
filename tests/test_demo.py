import re

from playwright.sync_api import expect

from tests.live import Site, wait_for
from tests.test_whole_path import create_account, job_ends

PAGES = [
    *("", "samples/", "statistics/", "duplicates/", "alignment/", "imports/"),
    *("labelling/", "review/", "versions/", "experiments/", "jobs/"),
]


def test_the_demo_survives_a_restart_and_fills_every_page(open_page, tmp_path):
    with Site(tmp_path / "home", "--demo") as site:
        page = open_page(site.url)
        create_account(page, re.search(r"http\S+/setup/\S+", site.output)[0], "admin")
        wait_for(lambda: page.goto("/datasets/1/samples/") and page.locator(".tile").count())
        site.stop()
        site.start()
        page.goto("/datasets/1/jobs/1/")
        job_ends(page)
        for path in PAGES:
            assert page.goto(f"/datasets/1/{path}").ok
            expect(page.locator("header .badge")).to_have_text("Synthetic")
            expect(page.locator(".empty:not(#drop)")).to_have_count(0)
        page.goto("/")
        expect(page.locator(".shelf .card")).to_have_count(1)
    assert "Traceback" not in site.output
