from datasets.versions.export import start_download
from tests.factories import run_queued_jobs
from tests.routes import ADMIN, REVIEWER, Rule

ROUTES = {
    "datasets:versions": Rule(REVIEWER, ADMIN),
    "datasets:split_preview": Rule(post=ADMIN),
    "datasets:changes": Rule(REVIEWER),
    "datasets:version": Rule(REVIEWER),
    "datasets:download": Rule(ADMIN, ADMIN),
    "datasets:delete_export": Rule(post=ADMIN, args={"export_id": "zip_id"}),
    "datasets:mask_change": Rule(REVIEWER, args={"old_id": "mask_id"}),
}


def rows(world):
    job = start_download(world["version"], world["admin"])
    run_queued_jobs()
    return {"zip_id": job.export.pk}
