from datasets.versions.export import start_download
from tests.factories import run_queued_jobs
from tests.routes import ADMIN, REVIEWER, Rule

ROUTES = {
    "datasets:versions": Rule(REVIEWER, ADMIN),
    "datasets:version": Rule(REVIEWER),
    "datasets:download": Rule(ADMIN, ADMIN),
}


def rows(world):
    start_download(world["version"], world["admin"])
    run_queued_jobs()
    return {}
