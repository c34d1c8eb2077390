import numpy as np
import pytest
from skimage.color import rgb2lab

from datasets.imaging.scene import Scene
from modeling.detectors import features, load_detector
from modeling.detectors.features import infrared_view, scene_of, spectral_features
from tests.modeling.support import generated


def cube_scene(cube, **settings):
    wavelengths = {"wavelengths_nm": generated(0).wavelengths_nm}
    return Scene.from_arrays({"cube": cube}, wavelengths | settings)


def stretched(plane):
    return (plane - plane.min()) / np.ptp(plane)


def test_the_planes_are_lab_three_components_and_sam_sid(monkeypatch):
    monkeypatch.setattr(features, "_BLOCK_VALUES", 10_000)
    cube = generated(0).cube
    scene, spectra = cube_scene(cube), cube.reshape(len(cube), -1).T.astype(float)
    planes = spectral_features(scene).planes.reshape(7, -1)
    for ours, theirs in zip(planes, rgb2lab(scene.rgb()).reshape(-1, 3).T, strict=False):
        assert ours == pytest.approx(stretched(theirs), abs=0.02)
    scores = np.linalg.svd(spectra - spectra.mean(0), full_matrices=False)[0].T
    for ours, theirs in zip(planes[3:6], scores, strict=False):
        assert abs(np.corrcoef(ours, theirs)[0, 1]) > 0.9999
    mean = spectra.mean(0)
    angle = np.arccos(spectra @ mean / np.linalg.norm(spectra, axis=1) / np.linalg.norm(mean))
    p, q = spectra / spectra.sum(1, keepdims=True), mean / mean.sum()
    expected = np.sin(angle) * ((p - q) * np.log(p / q)).sum(1)
    assert planes[6] == pytest.approx(stretched(expected), abs=1e-3)


def test_the_control_sees_only_the_three_bands_that_are_shown():
    cube = generated(0).cube.copy()
    before = spectral_features(cube_scene(cube), control=True).planes
    others = np.setdiff1d(range(len(cube)), cube_scene(cube).rgb_bands)
    cube[others] = cube[others, ::-1]
    assert np.array_equal(spectral_features(cube_scene(cube), control=True).planes, before)
    assert not np.allclose(spectral_features(cube_scene(cube)).planes[3], before[3], atol=0.1)


def test_rounding_error_in_a_grey_scene_is_not_stretched_into_a_feature():
    grey = generated(0).nir
    planes = spectral_features(scene_of(grey, grey)).planes
    assert [bool(plane.any()) for plane in planes] == [1, 0, 0, 1, 0, 0, 0]


def test_pixels_without_data_are_not_salient():
    cube = np.full((17, 40, 60), 500, np.float32)
    cube[:, 15:25, 35:45] = np.linspace(400, 900, 17)[:, None, None]
    whole = cube_scene(cube.copy())
    cube[:, :, :8] = np.nan
    assert spectral_features(cube_scene(cube)).planes == pytest.approx(
        spectral_features(whole).planes, abs=1e-3
    )
    assert load_detector("ft").predict(cube_scene(cube))[:, :8].max() < 10


def test_a_band_without_any_data_is_left_out():
    cube = generated(0).cube.astype(np.float32)
    expected = spectral_features(cube_scene(cube, bad_bands=[16])).planes
    cube[16] = np.nan
    assert spectral_features(cube_scene(cube)).planes == pytest.approx(expected, abs=1e-4)


def test_the_strip_that_an_aligned_view_misses_is_filled():
    scene = scene_of(generated(0).rgb, np.full((60, 80), 180, np.uint8))
    scene._settings["band_alignment"][3] = [[1, 0, 9], [0, 1, 0], [0, 0, 1]]
    assert not scene.nir()[:, -5:].any()
    assert (infrared_view(scene) == 180).all()


def test_a_huge_scene_is_subsampled_and_its_map_still_fits(monkeypatch):
    monkeypatch.setattr(features, "MOST_PIXELS", 1500)
    monkeypatch.setattr(features, "_BLOCK_VALUES", 5000)
    cube = generated(0).cube[:, :59, :79]
    ours, small = (spectral_features(cube_scene(c)).planes for c in (cube, cube[:, ::2, ::2]))
    assert ours == pytest.approx(small, abs=0.1)
    assert load_detector("itti").predict(cube_scene(cube)).shape == (59, 79)


def test_components_that_hold_too_little_variance_are_warned_of(caplog):
    assert spectral_features(cube_scene(generated(0).cube)).explained > 0.95
    assert not caplog.text
    spectral_features(cube_scene(np.random.default_rng(0).random((17, 20, 20), np.float32)))
    assert "Three components hold only" in caplog.text
