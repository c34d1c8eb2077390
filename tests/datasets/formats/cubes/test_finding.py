import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from datasets.formats.cubes import (
    BUILT_IN_PROFILES,
    CubeSource,
    check_settings,
    open_cube,
    open_references,
    preview_scene,
)
from msod_site.errors import UserError
from tests.datasets.formats.cubes.writers import (
    assert_holds,
    found,
    opened,
    values,
    write_band,
    write_envi,
)

GREY, COLOUR = values(dtype="u1")[..., 0], values(bands=3, dtype="u1")


def test_ordinary_images_and_arrays_are_left_alone(tmp_path):
    for n in range(1, 7):
        for name in (f"img_{n:02}.png", f"frame_{n}.tif", f"DJI_001{n}.TIF", f"IMG_0001_{n}.jpg"):
            Image.fromarray(GREY).save(tmp_path / name)
        for name in (f"DSC_000{n}.JPG", f"shelf_b{n}.png", f"IMG_0002_{n}.tif"):
            Image.fromarray(COLOUR).save(tmp_path / name)
    for name in ("car_red.png", "car_green.png", "car_blue.png", "a_nir.png", "a_850nm.png"):
        Image.fromarray(GREY).save(tmp_path / name)
    Image.fromarray(GREY).convert("LA").save(tmp_path / "alpha.tif")
    tifffile.imwrite(tmp_path / "rgbn.tif", values(bands=4), photometric="rgb", extrasamples=[0])
    tifffile.imwrite(tmp_path / "planar.tif", COLOUR.transpose(2, 0, 1), photometric="rgb")
    np.save(tmp_path / "a_nir.npy", np.eye(3))
    np.save(tmp_path / "warps.npy", np.zeros((40, 3, 3)))
    savemat(tmp_path / "fixations.mat", {"x": np.ones((5, 2))})
    (tmp_path / "._scene.hdr").write_bytes(b"\0\5")
    assert found(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "pattern", "bands", "preview"),
    [
        ("IMG_000{}", "IMG_000{}_{}.tif", "12345", None),
        ("IMG_17_000{}", "IMG_17_000{}_{}.TIF", "GRE NIR RED REG", "IMG_17_000{}_RGB.JPG"),
        ("DJI_00{}0", "DJI_00{}{}.TIF", "12345", "DJI_00{}0.JPG"),
        ("DJI_23_000{}", "DJI_23_000{}_MS_{}.TIF", "G NIR R RE", "DJI_23_000{}_D.JPG"),
        ("plot{}", "plot{}-{}.tif", "12345", None),
    ],
)
def test_many_captures_in_a_folder_take_wavelengths_from_xmp(
    tmp_path, name, pattern, bands, preview
):
    bands = bands.split() if " " in bands else bands
    nm = [475, 560, 668, 840, 717][: len(bands)]
    cube = values(bands=len(bands))
    for capture in (1, 2):
        for index, band in enumerate(bands):
            path = tmp_path / pattern.format(capture, band)
            write_band(path, cube[..., index] + capture, nm[index], attribute="DJI" in name)
        if preview:
            Image.fromarray(COLOUR).save(tmp_path / preview.format(capture))
    sources = found(tmp_path)
    assert [source.name for source in sources] == [name.format(1), name.format(2)]
    assert {path for s in sources for path in s.files} == {p.name for p in tmp_path.iterdir()}
    second = open_cube(tmp_path, sources[1])
    assert second.settings == {"wavelengths_nm": nm}
    assert_holds(second, cube + 2, tmp_path)


def test_a_cave_folder_keeps_its_16_bits_and_suggests_the_profile(tmp_path):
    cube = values(bands=31) * 257
    for band in range(31):
        Image.fromarray(cube[..., band]).save(tmp_path / f"toy_ms_{band + 1:02}.png")
    Image.fromarray(COLOUR).save(tmp_path / "toy_RGB.bmp")
    assert found(tmp_path)[0].files[-1] == "toy_RGB.bmp"
    assert (opened(tmp_path).profile, opened(tmp_path).settings) == ("CAVE", {})
    assert_holds(opened(tmp_path), cube, tmp_path)


def test_wavelengths_in_file_names_order_the_bands(tmp_path):
    for nm in (1050, 450, 900):
        Image.fromarray(GREY).save(tmp_path / f"leaf_{nm}nm.png")
    assert opened(tmp_path).settings == {"wavelengths_nm": [450, 900, 1050]}


def test_a_missing_band_and_one_of_another_size_are_reported(tmp_path):
    for band in (1, 2, 4):
        write_band(tmp_path / f"IMG_0001_{band}.tif", GREY)
    write_band(tmp_path / "IMG_0001_5.tif", GREY[::2, ::2])
    left_out, skipped = opened(tmp_path).notices
    assert "IMG_0001_5.tif" in left_out and "skip 3" in skipped


def test_a_truncated_band_is_named_and_nothing_partial_is_written(tmp_path):
    for band in (1, 2, 3):
        Image.fromarray(GREY).save(path := tmp_path / f"a_band{band}.png")
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(UserError, match=r"a_band3\.png.*truncated"):
        opened(tmp_path).write_bsq(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_specim_scan_is_one_calibrated_cube(tmp_path):
    write_envi(tmp_path / "capture/7.hdr", np.full((600, 600, 3), 30, "u1"))
    write_envi(tmp_path / "capture/DARKREF_7.hdr", np.full((5, 600, 3), 10, "u1"))
    write_envi(tmp_path / "capture/WHITEREF_7.hdr", np.full((1, 600, 3), 90, "u1"))
    Image.fromarray(COLOUR).save(tmp_path / "7.png")
    [source] = found(tmp_path)
    assert len(source.files) == 7
    assert CubeSource.from_json(json.loads(json.dumps(source.to_json()))) == source
    with open_cube(tmp_path, source) as cube:
        scene = preview_scene(cube, references=open_references(tmp_path, source, cube))
    assert scene.rgb().shape == (300, 300, 3)
    np.testing.assert_allclose(scene.bands(), 0.25)


def test_a_namesake_picture_is_a_preview_but_a_namesake_mask_is_not(tmp_path):
    for name, image in (("a", COLOUR), ("b", np.dstack([GREY > 99] * 3).astype("u1") * 255)):
        write_envi(tmp_path / f"{name}.hdr", values())
        Image.fromarray(image).save(tmp_path / f"{name}.png")
    assert [s.files for s in found(tmp_path)] == [("a.hdr", "a.raw", "a.png"), ("b.hdr", "b.raw")]


def test_the_built_in_profiles_fit_only_their_own_band_counts():
    for bands, settings in BUILT_IN_PROFILES.values():
        check_settings(settings, bands)
        with pytest.raises(UserError, match=f"{bands} wavelengths for 5 bands"):
            check_settings(settings, 5)


@pytest.mark.parametrize(
    "settings", [{"rgb_bands": [0, 1]}, {"nir_band": 2}, {"gains": [1, 0]}, {"no_data": np.nan}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(UserError):
        check_settings(settings, 2)
