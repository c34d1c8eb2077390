import json

import cv2
import numpy as np
import pytest

from modeling.detectors import fit_detector, load_detector, load_fitted, lrk, lrk_fitting, stored
from modeling.detectors.features import scene_of
from modeling.training.examples import Example
from msod_site.errors import UserError
from msod_site.reporting import Reporter


def decoyed(seed, pair=False):
    """A red object, and a white patch that the mask leaves out."""
    rng = np.random.default_rng(seed)
    rgb = rng.integers(100, 110, (128, 128, 3), np.uint8)
    mask = np.zeros((128, 128), np.uint8)
    ours, decoy = rng.permutation([(36, 40), (92, 44), (40, 90), (90, 88)])[:2].tolist()
    cv2.circle(rgb, decoy, 16, (255, 255, 255), -1)
    cv2.circle(rgb, ours, 16, (160, 70, 100), -1)
    cv2.circle(mask, ours, 16, 1, -1)
    scene = scene_of(rgb, rgb[..., 0].copy() if pair else None)
    return Example(f"scene{seed}", lambda: scene, lambda: mask)


def share_on_object(detector, example):
    saliency = detector.predict(example.scene())
    return saliency[example.mask() > 0].sum() / saliency.sum()


@pytest.mark.parametrize("name", ["lds", "lrk"])
def test_fitting_teaches_which_of_two_patches_is_the_object(name, tmp_path):
    file, unseen = tmp_path / "fitted.safetensors", decoyed(99)
    unlabelled = Example("unlabelled", unseen.scene)
    result = fit_detector(name, [*map(decoyed, range(6)), unlabelled], file, Reporter())
    assert json.loads(json.dumps(result))["samples"] == 6
    fitted = load_fitted(file)
    assert fitted.label == name.upper()
    assert share_on_object(fitted, unseen) > 1.15 * share_on_object(load_detector(name), unseen)


def test_lds_has_a_spectral_form_only_if_it_was_fitted_on_extra_bands(tmp_path):
    file, pair = tmp_path / "lds.safetensors", decoyed(0, pair=True)
    assert fit_detector("lds", [decoyed(0)], file)["forms"] == ["rgb"]
    assert load_fitted(file).form_for(pair.scene()) == "rgb"
    with pytest.raises(UserError, match="not fitted in its spectral form"):
        load_detector("lds", "spectral", file)
    assert fit_detector("lds", [pair], file)["forms"] == ["rgb", "spectral", "control"]
    assert load_fitted(file).form_for(pair.scene()) == "spectral"
    assert share_on_object(load_fitted(file), pair) > 3 * pair.mask().mean()


def test_the_transform_lowers_the_backgrounds_rank_at_a_fixed_norm():
    rng = np.random.default_rng(0)
    backgrounds = [rng.normal(size=(53, 100)) * np.r_[[1] * 5, [0.01] * 48][:, None] for _ in "abc"]
    transform = lrk_fitting.learned_transform(backgrounds, Reporter())
    assert np.linalg.norm(transform, 2) == pytest.approx(10)
    before, after = (
        np.linalg.norm(t @ backgrounds[0], "nuc") for t in (10 * np.eye(53), transform)
    )
    assert after < 0.5 * before


@pytest.mark.parametrize("name", ["lds", "lrk"])
def test_fitting_needs_masks_with_an_object(name, tmp_path):
    scene, file = decoyed(0).scene, tmp_path / "fitted.safetensors"
    with pytest.raises(UserError, match="no ground truth"):
        fit_detector(name, [Example("a", scene)], file)
    with pytest.raises(UserError, match="can't be fitted"):
        fit_detector(name, [Example("a", scene, lambda: np.zeros((128, 128), np.uint8))], file)
    assert not file.exists()


def test_a_detector_without_learned_parts_is_not_fitted(tmp_path):
    with pytest.raises(UserError, match="nothing to fit"):
        fit_detector("ft", [decoyed(0)], tmp_path / "ft.safetensors")


def test_a_wrong_or_damaged_file_is_refused(tmp_path):
    file = tmp_path / "fitted.safetensors"
    stored.save(file, "lrk", {}, lrk.DIAGONAL._asdict())
    with pytest.raises(UserError, match="fitted for “lrk”"):
        load_detector("lds", fitted=file)
    stored.save(file, "lrk", {}, lrk.DIAGONAL._asdict() | {"transform": np.eye(3)})
    with pytest.raises(UserError, match="“transform” is missing or malformed"):
        load_fitted(file)
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(UserError, match=r"fitted\.safetensors is damaged"):
        load_fitted(file)
