from datasets.activity import start_job
from modeling.models import Evaluation
from msod_site.storage import blobs
from tests.routes import ADMIN, REVIEWER, Rule

ROUTES = {
    "modeling:evaluate": Rule(ADMIN, ADMIN),
    "modeling:evaluation": Rule(REVIEWER),
    "modeling:prediction": Rule(REVIEWER),
}


def rows(world):
    version, job = world["version"], start_job([world["dataset"]], "never.run", "A job", {})
    evaluation = Evaluation.objects.create(job=job, model=world["model"], version=version)
    entry, picture = version.entries.get(), blobs.put_bytes(b"picture")
    result = evaluation.results.create(entry=entry, sha256=picture, scores={})
    return {"evaluation_id": evaluation.pk, "result_id": result.pk}
