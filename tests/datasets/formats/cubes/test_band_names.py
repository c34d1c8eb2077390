import numpy as np
import pytest
from PIL import Image

from datasets.formats.cubes import open_cube
from msod_site.errors import UserError
from tests.datasets.formats.cubes.writers import found, opened, values, write_band

GREY, COLOUR = values(dtype="u1")[..., 0], values(bands=3, dtype="u1")


def test_colour_pictures_with_cave_names_are_no_cube(tmp_path):
    for number in (1, 2, 3):
        Image.fromarray(COLOUR).save(tmp_path / f"site_ms_0{number}.png")
    assert found(tmp_path) == []


def test_bands_saved_as_three_equal_channels_are_a_cube(tmp_path):
    for nm in (500, 600, 700, 800):
        Image.fromarray(GREY).convert("RGB").save(tmp_path / f"s_{nm}nm.png")
    cube = opened(tmp_path)
    assert cube.settings["wavelengths_nm"] == [500, 600, 700, 800]
    np.testing.assert_array_equal(cube.read_band(3), GREY)


@pytest.mark.parametrize(("present", "lacking"), [("1234", "5"), ("12", "345"), ("3", "1245")])
def test_an_incomplete_capture_is_refused_by_what_it_lacks(tmp_path, present, lacking):
    for capture, bands in ((1, "12345"), (2, present)):
        for band in bands:
            write_band(tmp_path / f"IMG_000{capture}_{band}.tif", GREY)
    whole, partial = found(tmp_path)
    assert open_cube(tmp_path, whole).bands == 5
    with pytest.raises(UserError, match=", ".join(f"IMG_0002_{band}.tif" for band in lacking)):
        open_cube(tmp_path, partial)


def test_cubes_of_two_cameras_and_a_pair_may_share_a_folder(tmp_path):
    names = [f"a_band{n}" for n in range(4)] + [f"b_band{n}" for n in range(6)] + ["pair_nir"]
    names += [f"{plot}_{band}" for plot in "xy" for band in ("red", "green", "nir")]
    for name in names:
        Image.fromarray(GREY).save(tmp_path / f"{name}.png")
    assert [open_cube(tmp_path, source).bands for source in found(tmp_path)] == [4, 6, 3, 3]
