from datasets.activity import start_job
from modeling import uploads
from modeling.models import Study
from msod_site.jobs.models import Job
from msod_site.storage import blobs
from tests.routes import ADMIN, REVIEWER, Rule

TRIED = {"job_id": "tried_id"}
ROUTES = {
    "modeling:experiments": Rule(REVIEWER),
    "modeling:version_runs": Rule(REVIEWER),
    "modeling:train": Rule(ADMIN, ADMIN),
    "modeling:run": Rule(REVIEWER),
    "modeling:propose": Rule(ADMIN, ADMIN),
    "modeling:weights": Rule(ADMIN),
    "modeling:upload_model": Rule(ADMIN, ADMIN),
    "modeling:try": Rule(post=ADMIN),
    "modeling:tried": Rule(ADMIN, args=TRIED),
    "modeling:tried_picture": Rule(ADMIN, args=TRIED),
    "modeling:pseudo": Rule(post=ADMIN),
    "modeling:studies": Rule(REVIEWER),
    "modeling:new_study": Rule(ADMIN, ADMIN),
    "modeling:study": Rule(REVIEWER),
}


def rows(world):
    dataset, model, picture = world["dataset"], world["model"], blobs.put_bytes(b"picture")
    model.sha256 = picture
    model.save()
    tried = start_job([dataset], uploads.TRY, "Try", {"model_id": model.pk}, foreground=True)
    scenes = [{"name": "scene", "pictures": {"rgb": picture}}]
    Job.objects.filter(pk=tried.pk).update(status="done", result={"scenes": scenes})
    job = start_job([dataset], "never.run", "A study", {}, foreground=True)
    study = Study.objects.create(job=job, paper="song", version=world["version"], settings={})
    return {"tried_id": tried.pk, "study_id": study.pk, "paper": "song"}
