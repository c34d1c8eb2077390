from dataclasses import replace

import cv2
import numpy as np
import pytest

from datasets.imaging.scene import Scene
from modeling.training.examples import Example, Source
from modeling.training.paired import train_paired
from modeling.training.predictors import load_saliency_model, load_translator
from modeling.training.quick import train_quick
from modeling.training.settings.quick import PairedSettings
from msod_site.errors import UserError
from tests.modeling.support import Killed, Recorder, tiny


def small(**changes):
    return PairedSettings(
        **{"backbone": "scratch", "size": 32, "steps": 4, "batch_size": 4} | changes
    )


def forbidden():
    pytest.fail("A mask was read.")


def vignetted(seed, gap=False):
    """Its NIR falls off towards the top, which no function of a pixel's colour can know."""
    rgb = cv2.resize(np.random.default_rng(seed).random((6, 6, 3), np.float32), (32, 32))
    nir = rgb[..., 1] * np.linspace(0.3, 1, 32, dtype=np.float32)[:, None]
    if gap:
        nir[:, :12] = np.nan
    cube = np.stack([*np.moveaxis(rgb, 2, 0), nir])
    settings = {"rgb_bands": [0, 1, 2], "nir_band": 3}
    return Example(f"pair{seed}", lambda: Scene.from_arrays({"cube": cube}, settings), forbidden)


def test_it_beats_the_cubic_fit_and_learns_nothing_from_where_nir_does_not_reach(workspace):
    space = workspace()
    source = Source([vignetted(seed, gap=seed > 2) for seed in range(8)], [vignetted(9)])
    scores = train_paired(source, small(steps=150), space).validation
    assert scores["psnr"] > scores["cubic_psnr"] + 3
    scene = source.validation[0].scene()
    error = load_translator(space.model_file).predict(scene) - scene.nir().astype(float)
    assert 10 * np.log10(255**2 / np.mean(error**2)) == pytest.approx(scores["psnr"])


def test_with_a_backbone_it_keeps_detail_finer_than_its_size(random_dinov2, examples, workspace):
    space = workspace()
    train_paired(Source(examples([1])), small(backbone="dinov2-small"), space)
    stripes = np.zeros((64, 128, 3), np.uint8) + np.uint8([100, 140] * 64)[:, None]
    pseudo = load_translator(space.model_file).translate(stripes).astype(int)
    assert np.mean(pseudo[:, 1::2] - pseudo[:, ::2]) == pytest.approx(40, abs=2)


def test_samples_without_nir_are_refused(examples, workspace):
    with pytest.raises(UserError, match="no samples with a NIR view"):
        train_paired(Source(examples([1], "rgb")), small(), workspace())


@pytest.mark.usefixtures("every_check")
def test_a_killed_run_resumes_to_the_same_weights(workspace):
    source, whole, broken = Source([vignetted(0), vignetted(1)]), workspace(), workspace()
    train_paired(source, small(), whole)
    with pytest.raises(Killed):
        train_paired(source, small(), replace(broken, reporter=Recorder(broken.folder, die_at=2)))
    train_paired(source, small(), broken)
    assert broken.model_file.read_bytes() == whole.model_file.read_bytes()


def test_its_pseudo_nir_trains_quick_but_does_not_teach_it_trust(examples, workspace):
    translator, plain, pseudo = workspace(), workspace(), workspace()
    train_paired(Source(examples([1])), small(), translator)
    source = Source(examples([1, 2], "rgb"))
    train_quick(source, tiny(steps=2), plain)
    train_quick(source, tiny(steps=2), pseudo, translator=translator.model_file)
    assert pseudo.model_file.read_bytes() != plain.model_file.read_bytes()
    assert not load_saliency_model(pseudo.model_file).network.trust.verdict.weight.any()
