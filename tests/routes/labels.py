from annotation.outside import checking, importing
from datasets.activity import start_job
from tests.routes import ADMIN, Rule

ROUTES = {
    "annotation:labels": Rule(ADMIN, ADMIN),
    "annotation:label_check": Rule(ADMIN, ADMIN),
    "annotation:label_import": Rule(ADMIN),
}


def rows(world):
    functions = {"check_id": checking.FUNCTION, "labels_id": importing.FUNCTION}
    params = {"source": {"name": "labels.zip"}, "choice": {"annotator": ""}}
    return {
        name: start_job([world["dataset"]], function, "Labels", params, foreground=True).pk
        for name, function in functions.items()
    }
