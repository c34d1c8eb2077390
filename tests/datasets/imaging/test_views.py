import numpy as np
import pytest
from PIL import Image

from datasets.imaging.scene import Scene
from datasets.imaging.views import View, parse_view, render, thumbnail, views_of
from msod_site.errors import UserError
from tests.factories import save

NAMED = ["rgb", "nir", "cir", "ndvi", "pca", "samsid"]


def unread(kind, **cube):
    spec = {"kind": kind, "height": 4, "width": 4, "bands": 4, "files": {}, "cube": cube}
    return Scene(spec, locate=None)


def test_a_large_jpegs_thumbnail_is_its_upright_view_reduced(tmp_path):
    ramps = np.dstack([*np.indices((200, 250)), np.zeros((200, 250))]).astype(np.uint8)
    exif = Image.Exif()
    exif[274] = 6
    save(tmp_path / "a.jpg", ramps, exif=exif)
    spec = {"kind": "rgb", "height": 250, "width": 200, "bands": 3, "files": {"rgb": "a.jpg"}}
    scene = Scene(spec, tmp_path.joinpath)
    assert scene.quick_rgb(50).shape == (63, 50, 3)
    small, exact = thumbnail(scene, View("rgb"), 25), render(scene, View("rgb"), max_side=25)
    np.testing.assert_allclose(small, exact, atol=5)


def leaf_on_soil():
    cube = np.random.default_rng(0).normal(1000, 20, (5, 60, 90)).astype(np.int16)
    cube[:, 20:30, 40:50] = np.array([300, 700, 300, 3000, 0])[:, None, None]
    cube[:, :5], cube[4] = -9999, -9999
    settings = {"wavelengths_nm": [450, 550, 660, 850, 1400], "no_data": -9999}
    return Scene.from_arrays({"cube": cube}, settings)


@pytest.mark.parametrize(
    ("scene", "keys"),
    [
        (unread("rgb"), ["rgb"]),
        (unread("pair"), NAMED),
        (unread("cube"), ["rgb", "pca", "samsid"]),
        (unread("cube", wavelengths_nm=[550, 790, 660, 735]), NAMED),
    ],
)
def test_only_views_that_make_sense_are_offered(scene, keys):
    assert [key for key, _ in views_of(scene)] == keys


def test_keys_and_views_convert_both_ways():
    assert parse_view("bands-3-2-0", unread("cube")) == View("bands", (3, 2, 0))
    assert all(parse_view(key, unread("pair")).key == key for key in [*NAMED, "band-3"])


@pytest.mark.parametrize("text", ["", "ndvi", "band", "band-4", "band--1", "bands-1-2", "band-²"])
def test_other_keys_are_refused(text):
    with pytest.raises(UserError):
        parse_view(text, unread("cube"))


@pytest.mark.parametrize("key", [*NAMED, "band-2", "bands-3-1-0"])
def test_every_view_shows_the_leaf_and_leaves_no_data_black(key, monkeypatch):
    scene = leaf_on_soil()
    view = parse_view(key, scene)
    image = render(scene, view)
    assert image.dtype == np.uint8 and image.shape[:2] == (60, 90)
    assert np.abs(image[25, 45].astype(int) - image[50, 10]).max() > 80
    assert image[:5].max() <= 4
    assert render(scene, view, max_side=15).shape[:2] == (10, 15)
    monkeypatch.setattr("datasets.imaging.views._BLOCK_VALUES", 2000)
    np.testing.assert_allclose(render(scene, view), image, atol=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 5, np.nan])
@pytest.mark.parametrize("key", NAMED)
def test_a_featureless_cube_renders_flat(key, value):
    settings = {"wavelengths_nm": [450, 550, 660, 850]}
    scene = Scene.from_arrays({"cube": np.full((4, 6, 7), value, np.float32)}, settings)
    image = render(scene, parse_view(key, scene))
    assert (image == image[0, 0]).all()
