import json

import numpy as np
import pytest
from scipy.io import savemat

from datasets import cameras
from datasets.importing.rule import EVERY_CUBE
from msod_site.errors import UserError
from tests.datasets.formats.cubes.writers import write_envi
from tests.factories import box, save


def cube(bands=8, seed=0):
    return np.random.default_rng(seed).integers(1, 4000, (48, 64, bands), dtype=np.uint16)


def test_a_cube_comes_with_the_mask_beside_it_and_only_once(ingest, dataset, tmp_path):
    np.save(tmp_path / "leaf_cube.npy", cube())
    save(tmp_path / "leaf_mask.png", box())
    assert ingest("leaf_cube.npy")["with_ground_truth"] == 1
    assert np.array_equal(dataset.samples.get(name="leaf_cube").revision.scene().bands(), cube())
    assert ingest()["unchanged"] == 1


@pytest.mark.parametrize(
    ("cube_path", "mask_path"),
    [
        ("field_corrected.npy", "field_gt.mat"),
        ("cubes/a.npy", "masks/a.npy"),
        ("a.npy", "a_mask.hdr"),
        ("x/data.npy", "x/gt.png"),
        ("toy_ms.npy", "toy_mask.png"),
    ],
)
def test_a_mask_in_any_form_joins_its_cube_also_later(
    ingest, dataset, tmp_path, cube_path, mask_path
):
    write = {
        "npy": np.save,
        "mat": lambda path, labels: savemat(path, {"truth": labels}),
        "hdr": lambda path, labels: write_envi(path, labels[..., None]),
        "png": save,
    }
    for path, values in ((cube_path, cube()), (mask_path, box())):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        write[path[-3:]](tmp_path / path, values)
        assert ingest()["problems"] == []
    assert np.array_equal(dataset.samples.get().ground_truth.mask.labels(), box())


def test_importing_again_remembers_the_array_and_the_band_axis(ingest, dataset, tmp_path):
    np.savez(tmp_path / "a.npz", larger=cube(9), wanted=cube(8, seed=1))
    ingest(cubes={EVERY_CUBE: {"variable": "wanted", "band_axis": 0}})
    assert ingest()["unchanged"] == 1
    assert np.array_equal(dataset.samples.get().revision.scene().band(0), cube(8, seed=1)[0])


def test_a_profile_gives_partly_known_wavelengths_also_afterwards(ingest, dataset, tmp_path):
    np.save(tmp_path / "scene.npy", cube())
    ingest()
    profile = cameras.find_profile("martínez").name
    assert ingest(cubes={EVERY_CUBE: {"profile": profile}})["updated"] == 1
    scene = dataset.samples.get().revision.scene()
    assert (scene.rgb_bands, scene.wavelengths_nm[3:5]) == ([4, 2, 0], [None, 680])
    assert ingest()["unchanged"] == 1


def test_wavelengths_that_do_not_fit_are_refused(ingest, tmp_path):
    np.save(tmp_path / "scene.npy", cube())
    with pytest.raises(UserError, match=r"scene\.npy: There are 2 wavelengths for 8 bands"):
        ingest(cubes={EVERY_CUBE: {"settings": {"wavelengths_nm": [450, 550]}}})


def test_every_real_cube_goes_in_as_expected(ingest, dataset, real_data):
    expected = json.loads((real_data / "cubes/expected.json").read_text())["cubes"]
    result = ingest(real_data / "cubes")
    shapes = [(s.height, s.width, s.revision.spec["bands"]) for s in dataset.samples.all()]
    readable = [one for one in expected if "expect_error" not in one]
    assert sorted(shapes) == sorted((one["height"], one["width"], one["bands"]) for one in readable)
    refused = {one["path"] for one in expected if "expect_error" in one}
    assert {problem["path"] for problem in result["problems"]} == refused | {"expected.json"}
    assert dataset.samples.get(ground_truth__isnull=False).name == "gulfport"


@pytest.mark.parametrize(
    "typed",
    [
        "450.5, 550, ?, 850",
        "450.5,550,?,850",
        "450,5; 550; ?; 850",
        "450,5\r\n550\r\n-\r\n850\r\n",
        "450,5\t550\tNaN\t850",
        "{0.4505, 0.55, ?, 0.85}",
    ],
)
def test_wavelengths_are_read_as_people_paste_them(typed):
    assert cameras.parse_settings({"wavelengths": typed}) == {
        "wavelengths_nm": [450.5, 550, None, 850]
    }


def test_wavelengths_can_be_a_range():
    assert cameras.parse_numbers("400:430:10") == [400, 410, 420, 430]
