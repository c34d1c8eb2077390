from annotation.models import GazeImport
from tests.annotation.gaze.looks import fixations
from tests.factories import set_fixations
from tests.routes import ADMIN, REVIEWER, Rule

ROUTES = {
    "annotation:gaze": Rule(REVIEWER),
    "annotation:gaze_stimuli": Rule(ADMIN),
    "annotation:example_cubes": Rule(ADMIN),
    "annotation:example_gaze": Rule(ADMIN),
    "annotation:gaze_observer": Rule(post=ADMIN),
    "annotation:gaze_propose": Rule(post=REVIEWER),
    "annotation:gaze_begin_upload": Rule(post=ADMIN),
    "annotation:gaze_import": Rule(ADMIN, ADMIN),
    "annotation:gaze_upload": Rule(post=ADMIN),
    "annotation:gaze_sample": Rule(REVIEWER, REVIEWER, query="source=regions"),
    "annotation:gaze_scanpaths": Rule(REVIEWER),
    "annotation:gaze_heat": Rule(REVIEWER),
}


def rows(world):
    set_fixations(world["sample"], fixations(("a", 20, 20, 300)), 2)
    return {"export_id": world["dataset"].gaze_imports.create(stage=GazeImport.Stage.UPLOADING).pk}
