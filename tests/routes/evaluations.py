from datasets.formats.images import encode_png
from modeling.models import Evaluation
from msod_site.storage import blobs
from tests.factories import box
from tests.modeling.evaluating.support import gaze_at
from tests.routes import ADMIN, REVIEWER, Rule, cancelled_job

ROUTES = {
    "modeling:evaluate": Rule(ADMIN, ADMIN),
    "modeling:upload_maps": Rule(ADMIN, ADMIN),
    "modeling:remove_maps": Rule(post=ADMIN),
    "modeling:evaluation": Rule(REVIEWER),
    "modeling:prediction": Rule(REVIEWER),
    "modeling:result_errors": Rule(REVIEWER),
    "modeling:result_fixations": Rule(REVIEWER),
    "modeling:leaderboards": Rule(REVIEWER),
    "modeling:leaderboard": Rule(REVIEWER),
    "modeling:compare": Rule(REVIEWER),
    "modeling:bands": Rule(REVIEWER),
    "modeling:figure": Rule(REVIEWER),
}


def rows(world):
    version, job = world["version"], cancelled_job(world["dataset"])
    evaluation = Evaluation.objects.create(job=job, model=world["model"], version=version)
    version.entries.update(fixations=gaze_at(world["sample"], box()))
    picture = blobs.put_bytes(encode_png(box()))
    result = evaluation.results.create(entry=version.entries.get(), sha256=picture, scores={})
    maps = world["dataset"].map_sets.create(name="maps")
    return {"evaluation_id": evaluation.pk, "result_id": result.pk, "maps_id": maps.pk}
