"""Each fast step against the slow way in which its paper states it."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import felzenszwalb

from modeling.detectors import bms, cws, gbvs, graphs, harel, itti, lds, lrk, rare, rc
from modeling.detectors.filters import FilterBank
from modeling.detectors.maps import lab
from modeling.detectors.segmentation import graph_segments
from tests.modeling.support import generated


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_halving_renormalises_the_taps_that_stay_inside(rng):
    def matrix(side):
        taps = np.zeros((side // 2, side + 6))
        for k in range(side // 2):
            taps[k, 2 * k : 2 * k + 6] = 1, 5, 10, 10, 5, 1
        return taps[:, 2 : side + 2] / taps[:, 2 : side + 2].sum(1, keepdims=True)

    plane = rng.random((13, 16), np.float32)
    assert harel.halved(plane) == pytest.approx(matrix(13) @ plane @ matrix(16).T, abs=1e-6)


def test_one_peak_is_promoted_over_several():
    feature = np.zeros((9, 9), np.float32)
    feature[2, 2] = 1
    assert itti.promoted(feature).max() == 1000
    feature[6, 6] = 0.6
    assert itti.promoted(feature).max() == pytest.approx(10 * (10 - 8) ** 2)


@pytest.mark.parametrize("chain", ["activation", "concentrated"])
def test_the_closed_forms_are_the_markov_chains_equilibria(chain, rng):
    feature = rng.random((12, 14), np.float32)
    values, places = feature.ravel().astype(float), np.indices(feature.shape).reshape(2, -1).T
    sigma = 13 * (0.15 if chain == "activation" else 0.06)
    near = np.exp(-((places[:, None] - places) ** 2).sum(2) / (2 * sigma**2))
    into = near * (abs(values[:, None] - values) if chain == "activation" else values[:, None])
    settled = np.linalg.matrix_power(into / into.sum(0), 4096).mean(1)
    assert getattr(graphs, chain)(feature).ravel() == pytest.approx(settled, rel=1e-3)


@pytest.mark.parametrize("variant", ["fixation", "journal", "object"])
def test_bit_parallel_attention_maps_equal_one_threshold_at_a_time(variant, rng):
    plane = cv2.resize(rng.integers(3, 256, (12, 14), np.uint8), (90, 70))
    plane = cv2.subtract(plane, rng.integers(0, 30, plane.shape, np.uint8))
    eight = np.ones((3, 3), np.uint8)

    def surrounded(true):
        return ndimage.binary_fill_holes(~true, eight) & true

    def expected(true):
        if variant == "journal":
            return [surrounded(true), surrounded(~true)]
        square = np.ones((13 if variant == "object" else 5,) * 2, np.uint8)
        closed = [
            cv2.morphologyEx(b.view("u1"), cv2.MORPH_CLOSE, square) > 0 for b in (true, ~true)
        ]
        return [surrounded(each) | surrounded(~each) for each in closed]

    ours = bms.attention_maps(plane, variant)
    assert all(maps.any() for maps in ours)
    for bit in range(32):
        for maps, slow in zip(ours, expected(plane > int(plane.min()) + 8 * bit), strict=True):
            slow = slow if variant == "object" else ndimage.maximum_filter(slow, 7, mode="constant")
            assert np.array_equal(maps >> bit & 1, slow)


@pytest.mark.parametrize(
    ("module", "options"),
    [
        (bms, {"variant": "journal"}),
        (bms, {"variant": "object"}),
        (gbvs, {"concentrate": True}),
        (gbvs, {"class_means": True}),
    ],
)
def test_variants_differ_from_the_default_and_still_find_the_object(module, options):
    made = generated(1)
    saliency = module.saliency(made.rgb, **options)
    assert saliency[made.mask > 0].mean() > 2 * saliency[made.mask == 0].mean()
    assert not np.allclose(saliency, module.saliency(made.rgb), atol=0.02)


def test_graph_segmentation_agrees_with_scikit_image(rng):
    colours = lab(generated(0).rgb) + rng.normal(0, 0.3, (60, 80, 3)).astype(np.float32)
    ours = graph_segments(colours, sigma=0.01, scale=50, least=30)
    theirs = felzenszwalb(colours, scale=50 * 255, sigma=0, min_size=30)
    assert ours.max() > 10
    assert len(np.unique(ours * 1000 + theirs)) == ours.max() + 1 == theirs.max() + 1


def test_a_palette_keeps_the_common_colours_and_two_colours_give_the_rarer(rng):
    rgb = rng.integers(0, 256, (80, 80, 3), np.uint8)
    assert len(rc.quantised(rgb).colours) == 256
    rgb[:] = 200
    rgb[5:20, 5:20] = 0
    assert np.array_equal(rc.saliency(rgb), rgb[..., 0] == 0)


def test_k_means_ends_with_each_point_at_its_nearest_weighted_mean(rng):
    points, counts = rng.normal(size=(300, 3)), rng.integers(1, 9, 300)
    labels, centres = cws.k_means(points, counts)
    assert np.array_equal(labels, np.linalg.norm(points[:, None] - centres, axis=2).argmin(1))
    for label, centre in enumerate(centres):
        own = labels == label
        assert centre == pytest.approx(np.average(points[own], 0, counts[own]))
    assert len(cws.k_means(points[:3], counts[:3])[1]) == 3


def test_robust_pca_recovers_sparse_errors_from_a_low_rank_matrix(rng):
    errors = 5 * rng.normal(size=(53, 300)) * (rng.random((53, 300)) < 0.03)
    low_rank = rng.normal(size=(53, 2)) @ rng.normal(size=(2, 300))
    assert lrk.sparse_part(low_rank + errors, 0.06) == pytest.approx(errors, abs=0.01)


@pytest.mark.parametrize(("kind", "wavelength"), [("log_gabor", 8), ("steerable", 8)])
def test_a_grating_excites_the_filter_of_its_own_scale_and_orientation(kind, wavelength):
    grating = np.tile(np.sin(np.arange(64, dtype="f4") * 2 * np.pi / wavelength)[:, None], 64)
    bank = FilterBank(grating.shape)
    profiles = bank.log_gabor((4, 8, 16), 4) if kind == "log_gabor" else bank.steerable(3)
    responses = [each[24:40, 24:40].mean() for each in bank.magnitudes(grating, profiles)]
    assert divmod(np.argmax(responses), 4) == (1, 2)


def test_rarity_is_highest_on_the_least_common_value():
    feature = np.zeros((64, 64), np.float32)
    feature[:, 40:], feature[8:24, 8:24] = 0.5, 1
    rarity = rare.rarity(feature)
    assert rarity[16, 16] > rarity[50, 56] > rarity[50, 12]


def test_a_batch_of_random_contrast_equals_its_definition(rng):
    values = rng.integers(0, 256, (9, 12, 2)).astype(np.float32)
    expected = np.zeros_like(values)
    for top, bottom, left, right in lds._rectangles(values.shape, 40, np.random.default_rng(1)).T:
        inside = np.zeros((9, 12), bool)
        inside[top:bottom, left:right] = True
        gaps = [abs(values[inside] - values[part].mean(0)) for part in (inside, ~inside)]
        expected[inside] += np.minimum(*gaps) / 40
    assert lds._batch(values, 40, np.random.default_rng(1)) == pytest.approx(expected, abs=1e-3)
