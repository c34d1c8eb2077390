import subprocess
import sys

import cv2
import numpy as np
import pytest

from datasets.imaging.scene import Scene
from modeling.detectors import DETECTORS, detect, load_detector
from modeling.detectors.features import scene_of
from msod_site.errors import UserError
from tests.modeling.support import generated

READY = [name for name, info in DETECTORS.items() if not info.needs_fitting]
MARTINEZ = [name for name, info in DETECTORS.items() if "spectral" in info.forms]
WAVELENGTHS = {"wavelengths_nm": [450, 500, 555, 620, 680, 750, 850, 950]}


def disc(x, y, shape=(128, 160)):
    return cv2.circle(np.zeros(shape, np.uint8), (x, y), 17, 1, -1) > 0


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def hidden_object():
    """A cube whose object differs only in the last two bands, on a mottled ground."""
    rng, mask = np.random.default_rng(0), disc(112, 46)
    mottle = cv2.resize(rng.normal(size=(9, 12)), mask.shape[::-1], interpolation=cv2.INTER_CUBIC)
    cube = 0.4 * (1 + 0.1 * mottle) + rng.normal(0, 0.003, (8, *mask.shape))
    cube[6:] += 0.35 * mask
    return Scene.from_arrays({"cube": cube.astype(np.float32)}, WAVELENGTHS), mask


def contrast(saliency, mask):
    return (saliency[mask].mean() - saliency[~mask].mean()) / 255


@pytest.mark.parametrize("name", READY)
def test_a_red_disc_on_green_stands_out_and_does_so_the_same_each_time(name):
    mask = disc(100, 56)
    rgb = np.where(mask[..., None], (200, 30, 30), (50, 110, 60)).astype(np.uint8)
    rgb += noise(128, 160, 3) // 32
    saliency = load_detector(name).predict(scene_of(rgb))
    assert saliency.dtype == np.uint8
    assert contrast(saliency, mask) > 0.4
    assert np.array_equal(saliency, np.rint(detect(name, rgb) * 255))


@pytest.mark.parametrize("name", MARTINEZ)
def test_only_the_spectral_form_finds_an_object_that_differs_outside_the_visible(name):
    cube, mask = hidden_object()
    pair = scene_of(cube.rgb(), cube.levels(7))
    for scene in (cube, pair):
        assert contrast(load_detector(name).predict(scene), mask) > 0.3
    for form in ("rgb", "control"):
        assert contrast(load_detector(name, form).predict(cube), mask) < 0.25


@pytest.mark.parametrize("name", ["ft", "rc", "cws"])
def test_rgbn_is_the_mean_of_a_run_on_each_view(name):
    made = generated(0)
    apart = detect(name, made.rgb), detect(name, made.nir)
    assert detect(name, made.rgb, nir=made.nir) == pytest.approx((apart[0] + apart[1]) / 2)
    assert np.array_equal(detect(name, made.rgb, nir=made.nir, form="rgb"), apart[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", READY)
def test_tiny_thin_grey_and_nearly_flat_images_give_a_map_of_their_size(name):
    speck = np.zeros((20, 30, 3), np.uint8)
    speck[4, 5, 2] = 1
    for image in (noise(1, 2, 3), noise(2, 400, 3), noise(400, 1, 3), noise(20, 30), speck):
        # A pair with a blank NIR view, so that the form with extra bands meets each shape too.
        for nir in (None, np.zeros(image.shape[:2], np.uint8))[: 1 + (image.size < 900)]:
            saliency = detect(name, image, nir=nir)
            assert saliency.shape == image.shape[:2]
            assert saliency.dtype == np.float32
            assert 0 <= saliency.min() <= saliency.max() <= 1


@pytest.mark.parametrize("name", READY)
def test_nothing_stands_out_in_a_constant_scene(name):
    scene = scene_of(np.full((9, 7, 3), (200, 90, 10), np.uint8), np.full((9, 7), 77, np.uint8))
    for form in DETECTORS[name].forms:
        assert not load_detector(name, form).predict(scene).any()


def test_auto_takes_the_extra_bands_where_a_scene_has_them():
    made = generated(0)
    scenes = scene_of(made.rgb), scene_of(made.rgb, made.nir), hidden_object()[0]
    assert [load_detector("ft").form_for(each) for each in scenes] == ["rgb", "rgbn", "rgbn"]
    assert [load_detector("itti").form_for(each) for each in scenes] == ["rgb", *["spectral"] * 2]


def test_unfitted_variants_go_by_their_own_names():
    labels = [load_detector(name).label for name in ("lds", "lrk", "ft")]
    assert labels == ["LDS-PCA", "LRK-diagonal", "FT"]


@pytest.mark.parametrize(
    ("name", "form", "message"),
    [
        ("ft", "rgbn", "needs a NIR view"),
        ("gbvs", "spectral", "needs more than three bands"),
        ("ft", "spectral", "FT has no form “spectral”"),
        ("sift", "auto", "no detector called “sift”"),
        ("dcl", "auto", "Train it"),
    ],
)
def test_what_cannot_be_run_is_refused(name, form, message):
    with pytest.raises(UserError, match=message):
        detect(name, noise(8, 8, 3), form=form)


@pytest.mark.parametrize("image", [np.ones((8, 8, 3)), noise(8, 8, 4), noise(0, 8, 3), noise(8)])
def test_an_array_that_is_no_8_bit_image_is_refused(image):
    with pytest.raises(UserError, match="`rgb`"):
        detect("ft", image)


def test_most_detectors_load_no_heavy_library():
    code = (
        "import sys, modeling.predicting, modeling.detectors as d; "
        "[*map(d.load_detector, ['ft', 'cws', 'itti', 'gbvs', 'rare', 'lds'])];"
        "print(*{'django', 'torch', 'numba', 'scipy', 'skimage'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_ft_matches_the_benchmarks_maps(real_data):
    references = sorted((real_data / "published-maps" / "FT").iterdir())
    assert references
    for path in references:
        photo = cv2.imread(str(next(real_data.glob(f"ecssd/*/images/{path.stem}.jpg"))))
        ours, theirs = detect("ft", photo[..., ::-1]), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] >= 0.999
