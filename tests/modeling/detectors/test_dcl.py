import numpy as np
import pytest

from modeling.detectors import load_detector
from modeling.detectors.dcl_fitting import train_dcl
from modeling.detectors.dcl_segments import pooling_weights
from modeling.detectors.features import scene_of
from modeling.training.examples import Example, Source
from modeling.training.settings.dcl import PRESETS, DCLSettings
from modeling.training.workspace import Workspace
from tests.modeling.support import Killed, Recorder

TINY = {"weights": "random", "width_divisor": 16, "size": 32, "batch_size": 1, "frozen_blocks": 0}


def test_both_streams_learn_in_turn_and_the_file_is_a_detector(workspace):
    mask = np.zeros((40, 40), bool)
    mask[8:28, 10:30] = True
    scene = scene_of(np.where(mask, 255, 20).astype(np.uint8), np.zeros((40, 40), np.uint8))
    space, examples = workspace(), [Example("square", lambda: scene, lambda: mask)]
    settings = DCLSettings(**TINY, steps=32, rounds=2, learning_rate=1e-3)
    outcome = train_dcl(Source(examples, examples), settings, space)
    segment, pixel = (space.reporter.curve(f"{name} loss") for name in ("Segment", "Pixel"))
    assert list(segment) == [*range(1, 9), *range(17, 25)]
    assert segment[24] < segment[1]
    assert pixel[32] < 0.8 * pixel[9]
    assert outcome.selected_step > 16
    rgb, rgbn = (load_detector("dcl", f, space.model_file).predict(scene) for f in ("rgb", "rgbn"))
    assert rgb[mask].mean() > 2 * rgb[~mask].mean()
    assert rgbn == pytest.approx(rgb / 2, abs=1)


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
@pytest.mark.usefixtures("every_check")
def test_a_killed_run_resumes_to_the_same_file(optimiser, examples, workspace, tmp_path):
    source, settings = Source(examples([0])), DCLSettings(**TINY, steps=4, optimiser=optimiser)
    whole = workspace()
    train_dcl(source, settings, whole)
    with pytest.raises(Killed):
        train_dcl(source, settings, Workspace(tmp_path, Recorder(tmp_path, die_at=3)))
    resumed = Workspace(tmp_path, Recorder(tmp_path))
    train_dcl(source, settings, resumed)
    assert "Resumed from the checkpoint at step 3." in resumed.reporter.lines
    assert resumed.model_file.read_bytes() == whole.model_file.read_bytes()


def test_the_windows_are_the_segment_its_neighbourhood_and_all_the_rest():
    stripes = np.tile(np.arange(16) // 4, (1, 16, 1)).astype(np.int16)
    weights = pooling_weights(stripes, 8).reshape(4, 3, 4, 8, 8)
    assert weights.sum(axis=(3, 4)) == pytest.approx(1)
    columns = [np.flatnonzero(window.sum(axis=(0, 1))).tolist() for window in weights[1]]
    assert columns == [[2, 3], [0, 1, 2, 3, 4, 5], [0, 1, 4, 5, 6, 7]]
    assert np.argwhere(weights[1, 0, 1]).tolist() == [[row, 3] for row in range(4)]


def test_every_preset_is_valid():
    assert [DCLSettings(**preset).size for preset in PRESETS.values()] == [320, 128, 96]
