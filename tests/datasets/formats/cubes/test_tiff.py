import numpy as np
import pytest
import rasterio
import tifffile

from datasets.formats.cubes import open_cube
from datasets.formats.cubes.finding import single_file
from msod_site.errors import UserError
from tests.datasets.formats.cubes.writers import assert_holds, found, opened, values, write_envi

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
STORAGE = [
    {},
    {"byteorder": ">"},
    {"compression": "lzw", "rowsperstrip": 4},
    {"compression": "zlib", "tile": (16, 16), "predictor": True},
]


def write_geotiff(path, cube, **options):
    height, width, count = cube.shape
    file = rasterio.open(path, "w", "GTiff", width, height, count, dtype=cube.dtype, **options)
    file.write(cube.transpose(2, 0, 1))
    return file


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("layout", ["contig", "separate", "pages", "bare pages", "page per row"])
def test_samples_planes_and_pages_give_the_same_cube(tmp_path, layout, storage):
    cube = values()
    array = cube if layout in ("contig", "page per row") else cube.transpose(2, 0, 1)
    options = {"planarconfig": layout} if "page" not in layout else {}
    options |= {"metadata": None} if layout == "bare pages" else {}
    tifffile.imwrite(tmp_path / "a.tif", array, photometric="minisblack", **options, **storage)
    with opened(tmp_path) as result:
        assert_holds(result, cube, tmp_path)


def test_pages_written_one_by_one_are_bands_and_a_thumbnail_is_not(tmp_path):
    cube = values(bands=3)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for band in range(3):
            file.write(cube[..., band], description=f"{500 + band} nm", metadata=None)
            file.write(cube[::4, ::4, band], subfiletype=1, metadata=None)
    with opened(tmp_path) as result:
        assert result.settings == {"wavelengths_nm": [500, 501, 502]}
        assert_holds(result, cube, tmp_path)


def test_a_time_series_gives_its_first_cube_with_a_notice(tmp_path):
    planes = values().transpose(2, 0, 1)
    stack = np.stack([planes, planes + 1])
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    with opened(tmp_path) as result:
        assert "first of its 2" in result.notices[0]
        assert_holds(result, values(), tmp_path)


def test_what_gdal_records_is_honoured(tmp_path):
    cube = values(bands=4, dtype="i2")
    with write_geotiff(tmp_path / "a.tif", cube, nodata=-32768, compress="lzw", tiled=True) as file:
        file.scales, file.offsets = [1e-4] * 4, [-0.1] * 4
        for band, um in enumerate([0.45, 0.55, 0.85, 0.65], 1):
            file.update_tags(band, wavelength=um, wavelength_units="Micrometers")
        file.build_overviews([2])
    with opened(tmp_path) as result:
        assert result.settings == {
            "wavelengths_nm": [450, 550, 850, 650],
            "no_data": -32768,
            "scale": 1e-4,
            "offsets": [-0.1] * 4,
        }
        assert_holds(result, cube, tmp_path)


def test_wavelengths_come_from_a_sidecar(tmp_path):
    with write_geotiff(tmp_path / "a.tif", values(bands=2), profile="baseline") as file:
        file.descriptions = ("560.5", "840")
    assert found(tmp_path)[0].files == ("a.tif", "a.tif.aux.xml")
    with opened(tmp_path) as result:
        assert result.settings == {"wavelengths_nm": [560.5, 840]}


def test_an_envi_header_beside_a_tiff_describes_it(tmp_path):
    write_envi(tmp_path / "a.hdr", values(bands=2), extra="wavelength = {500, 600}")
    (tmp_path / "a.raw").unlink()
    write_geotiff(tmp_path / "a.tif", values(bands=2)).close()
    with opened(tmp_path) as result:
        assert result.settings == {"wavelengths_nm": [500, 600]}


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("kept", [0.3, 0.6, 0.95])
def test_a_truncated_file_never_passes_for_fewer_bands(tmp_path, storage, kept):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, values().transpose(2, 0, 1), metadata=None, **storage)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(UserError, match="truncated"):
        open_cube(tmp_path, single_file("a.tif", "tiff"))


def test_a_gdal_virtual_file_is_not_followed(tmp_path):
    write_geotiff(tmp_path / "other.tif", values()).close()
    (tmp_path / "a.tif").write_text(
        '<VRTDataset rasterXSize="34" rasterYSize="21"><VRTRasterBand band="1"><SimpleSource>'
        f"<SourceFilename>{tmp_path}/other.tif</SourceFilename>"
        "</SimpleSource></VRTRasterBand></VRTDataset>"
    )
    with pytest.raises(UserError, match="not a TIFF"):
        open_cube(tmp_path, single_file("a.tif", "tiff"))
