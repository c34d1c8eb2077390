import h5py
import numpy as np
import pytest
from scipy.io import savemat

from datasets.formats.cubes import open_cube
from datasets.formats.cubes.finding import single_file
from msod_site.errors import UserError
from tests.datasets.formats.cubes.writers import assert_holds, found, opened, values, write_mat73

WRITERS = {
    "v5": lambda folder, **arrays: savemat(folder / "a.mat", arrays),
    "v7": lambda folder, **arrays: savemat(folder / "a.mat", arrays, do_compression=True),
    "v7.3": lambda folder, **arrays: write_mat73(folder / "a.mat", **arrays),
    "npz": lambda folder, **arrays: np.savez_compressed(folder / "a.npz", **arrays),
}
NM = np.arange(400.0, 1000, 100)


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    return lambda **arrays: WRITERS[request.param](tmp_path, **arrays)


def blob():
    mask = np.zeros((21, 34), np.uint8)
    mask[3:9, 5:20] = 1
    return mask


def test_the_cube_its_wavelengths_and_its_mask_are_found(tmp_path, save):
    save(anything=values(), wavlength=NM[:, None], map=blob().astype(float))
    with opened(tmp_path) as cube:
        assert cube.settings == {"wavelengths_nm": NM.tolist()}
        assert (cube.axis_choices, cube.variable) == ([], "anything")
        np.testing.assert_array_equal(cube.mask, blob())
        assert_holds(cube, values(), tmp_path)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_number_of_wavelengths_settles_the_band_axis(tmp_path, save, axis):
    save(data=np.moveaxis(values(), 2, axis), wl=NM[None])
    with opened(tmp_path) as cube:
        assert (cube.band_axis, cube.axis_choices) == (axis, [])
        assert_holds(cube, values(), tmp_path)


def test_bands_are_last_by_default_even_when_longest_and_a_person_can_choose(tmp_path, save):
    save(data=values(31, 20, 72))
    with opened(tmp_path) as cube:
        assert (cube.bands, cube.axis_choices) == (72, [2, 0, 1])
        assert "last is assumed" in cube.notices[0]
    with opened(tmp_path, band_axis=0) as cube:
        assert (cube.bands, cube.height, cube.width, cube.notices) == (31, 20, 72, [])


def test_a_validity_mask_is_not_an_object(tmp_path, save):
    save(data=values(), mask=1 - blob(), valid_mask=blob())
    with opened(tmp_path) as cube:
        assert cube.mask is None


def test_of_several_cubes_the_largest_is_read_unless_one_is_named(tmp_path, save):
    save(rgb=values(bands=3), rad=values())
    with opened(tmp_path) as cube, opened(tmp_path, variable="rgb") as other:
        assert (cube.bands, other.bands, cube.variable_choices) == (6, 3, ["rad", "rgb"])


def test_a_truncated_file_is_found_and_refused(tmp_path, save):
    save(data=values(), gt=blob())
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(UserError, match="truncated"):
        opened(tmp_path)


def test_bands_by_pixels_is_reshaped_column_major(tmp_path):
    flat = values().reshape(-1, 6, order="F").T
    savemat(tmp_path / "a.mat", {"Y": flat, "A": flat[:2], "nRow": 21, "nCol": 34})
    assert_holds(opened(tmp_path), values(), tmp_path)


@pytest.mark.parametrize("chunks", [(1, 34, 21), (6, 34, 2), (6, 1, 21)])
def test_any_hdf5_chunking_gives_the_same_cube(tmp_path, chunks):
    write_mat73(tmp_path / "a.mat", chunks, data=values())
    with opened(tmp_path) as cube:
        assert_holds(cube, values(), tmp_path)


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda cube: cube.astype(">u2"),
        lambda cube: cube.transpose(2, 0, 1).copy(),
        lambda cube: np.stack([cube, cube + 1]),
        lambda cube: np.asfortranarray(np.stack([cube, cube + 1])),
    ],
)
def test_npy_arrays_are_read_however_they_are_arranged(tmp_path, arrange):
    np.save(tmp_path / "a.npy", arrange(values(bands=5)))
    assert_holds(opened(tmp_path), values(bands=5), tmp_path)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", values().astype(object))
    with pytest.raises(UserError, match="pickled"):
        opened(tmp_path)


def test_hdf5_never_reads_another_file(tmp_path):
    other, raw = tmp_path / "other.h5", tmp_path / "other.bin"
    write_mat73(other, data=values())
    values().tofile(raw)
    layout = h5py.VirtualLayout((6, 34, 21), "u2")
    layout[:] = h5py.VirtualSource(other, "data", (6, 34, 21))
    with h5py.File(tmp_path / "a.mat", "w") as file:
        file["linked"] = h5py.ExternalLink(other, "data")
        file["soft"] = h5py.SoftLink("/linked")
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("external", (6, 34, 21), "u2", external=[(raw, 0, values().nbytes)])
    assert found(tmp_path) == []
    with pytest.raises(UserError, match="no 3-D array"):
        open_cube(tmp_path, single_file("a.mat", "mat"))


def test_a_mask_with_a_last_axis_of_one_comes_with_its_cube(tmp_path):
    mask = np.zeros((21, 34), np.uint8)
    mask[5:12, 8:20] = 1
    np.savez(tmp_path / "a.npz", data=values(), mask=mask[..., None])
    np.testing.assert_array_equal(opened(tmp_path).mask, mask)


def test_a_mask_that_cannot_be_read_leaves_the_cube_and_a_note(tmp_path):
    np.savez(tmp_path / "a.npz", data=values(), gt=1 + np.indices((21, 34))[1] // 12)
    cube = opened(tmp_path)
    assert cube.mask is None
    assert any('"gt" is not used' in notice for notice in cube.notices)
