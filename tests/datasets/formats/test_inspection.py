import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from datasets.formats.cubes import preview_scene
from datasets.formats.inspection import inspect_path
from datasets.imaging.views import parse_view, render, views_of
from msod_site.errors import UserError
from tests.datasets.formats.cubes.writers import opened, values, write_envi


def msod(*arguments):
    command = [sys.executable, "-c", "from msod_site.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def expectations(real_data):
    return json.loads((real_data / "cubes/expected.json").read_text())["cubes"]


def test_every_real_cube_is_described_as_other_readers_describe_it(real_data):
    for expected in expectations(real_data):
        path = real_data / "cubes" / expected["path"]
        if "expect_error" in expected:
            with pytest.raises(UserError, match=f"{path.name}: Its data file is missing"):
                inspect_path(path)
            continue
        result = inspect_path(path)
        for key in ("height", "width", "bands", "dtype"):
            assert result[key] == expected[key], path
        for end, index in (("first", 0), ("last", -1)):
            assert result["band_means"][index] == pytest.approx(expected[f"mean_{end}_band"]), path
            if "band_names" not in path.parent.name:  # there, either answer is right
                nm = result["wavelengths_nm"] and result["wavelengths_nm"][index]
                assert nm == pytest.approx(expected[f"{end}_wavelength_nm"], abs=1e-3), path
        objects = "OBJECT MASK" in expected["note"]
        assert result["mask_pixels"] == (expected["mask_nonzero"] if objects else None)


def test_every_real_cube_converts_to_the_right_spectrum_and_renders(real_data, tmp_path):
    for expected in expectations(real_data):
        if "expect_error" in expected:
            continue
        with opened(real_data / "cubes" / expected["path"].split("/")[0]) as cube:
            cube.write_bsq(tmp_path / "cube")
            scene = preview_scene(cube, side=64)
        spectrum = np.load(tmp_path / "cube")[:, expected["pixel"]["row"], expected["pixel"]["col"]]
        np.testing.assert_allclose(spectrum, np.array(expected["spectrum"], float))
        for key, _ in views_of(scene):
            assert render(scene, parse_view(key, scene)).std() > 0, (expected["path"], key)


def test_header_data_file_and_folder_give_one_description(tmp_path):
    cube = values(dtype="f4")
    cube[0, 0, 0] = cube[..., 1] = np.nan
    write_envi(tmp_path / "a.hdr", cube, extra="reflectance scale factor = 100")
    result = inspect_path(tmp_path / "a.hdr")
    assert result == inspect_path(tmp_path / "a.raw") == inspect_path(tmp_path)
    assert result["band_means"][:2] == [pytest.approx(np.nanmean(cube[..., 0])), None]


def test_a_folder_of_numbered_grey_images_is_taken_as_bands(tmp_path):
    for number in (1, 2, 10):
        Image.new("L", (5, 4), number).save(tmp_path / f"filter{number}.png")
    assert inspect_path(tmp_path)["band_means"] == [1, 2, 10]


def test_the_command_prints_json_or_a_table(tmp_path):
    Image.new("RGB", (5, 4), (1, 2, 3)).save(tmp_path / "a.png")
    result = json.loads(msod("inspect", tmp_path / "a.png", "--json").stdout)
    assert (result["height"], result["width"], result["band_means"]) == (4, 5, [1, 2, 3])
    assert "5 wide, 4 high, 3 bands of uint8" in msod("inspect", tmp_path / "a.png").stdout


def test_the_command_names_the_file_and_the_cause(tmp_path):
    (tmp_path / "scan.raw").write_bytes(b"1234")
    result = msod("inspect", tmp_path / "scan.raw", "--json")
    assert result.returncode == 1 and not result.stdout
    assert "scan.raw: Its ENVI header is missing" in result.stderr
    assert "Traceback" not in result.stderr
