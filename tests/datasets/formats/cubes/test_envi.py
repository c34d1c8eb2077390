import numpy as np
import pytest
import rasterio

from datasets.formats.cubes.wavelengths import set_wavelengths_from_names
from msod_site.errors import UserError
from tests.datasets.formats.cubes.writers import assert_holds, found, opened, values, write_envi


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_every_layout_gives_the_same_cube(tmp_path, interleave, order, dtype):
    cube = values(dtype=dtype)
    write_envi(tmp_path / "a.hdr", cube, interleave=interleave, order=order, offset=37)
    assert_holds(opened(tmp_path), cube, tmp_path)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
def test_a_file_written_by_gdal_is_read(tmp_path, interleave):
    cube = values()
    size = {"height": 21, "width": 34, "count": 6, "dtype": "uint16", "nodata": 7}
    with rasterio.open(tmp_path / "a.img", "w", "ENVI", interleave=interleave, **size) as file:
        file.write(cube.transpose(2, 0, 1))
    assert opened(tmp_path).settings == {"no_data": 7}
    assert_holds(opened(tmp_path), cube, tmp_path)


@pytest.mark.parametrize(
    ("header", "data"), [("a.hdr", "a"), ("a.bil.hdr", "a.bil"), ("a.HDR", "A.DAT")]
)
def test_the_data_file_is_found_under_its_usual_names(tmp_path, header, data):
    write_envi(tmp_path / "x.hdr", values()).rename(tmp_path / header)
    (tmp_path / "x.raw").rename(tmp_path / data)
    [source] = found(tmp_path)
    assert (source.name, source.files) == ("a", (header, data))


def test_a_header_that_was_saved_again_on_another_computer_is_understood(tmp_path):
    write_envi(tmp_path / "é.hdr", values(), extra="reflectance scale factor = 1000,0")
    (tmp_path / "é.hdr").rename(tmp_path / "e\u0301.hdr")
    assert opened(tmp_path).settings == {"scale": 1e-3}


def test_band_names_may_have_decimal_commas(tmp_path):
    write_envi(tmp_path / "a.hdr", values(bands=2))
    set_wavelengths_from_names(cube := opened(tmp_path), ["450,5 nm", "Band 2,850 nm"])
    assert cube.settings["wavelengths_nm"] == [450.5, 850]


def test_an_untidy_header_is_understood(tmp_path):
    extra = (
        "; bands = 1\ndescription = {\n lines = 3\n bands = 9 }\nWavelength  Units = Micrometers\n"
        "wavelength =\n{\n0.4\n, 0.5\n# a comment\n, 0.45,}\nbbl = {1, 0.0, 1}\n"
        "reflectance scale factor = 1.0e4\ndata ignore value = -9999"
    )
    path = write_envi(tmp_path / "a.hdr", values(bands=3), extra=extra)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    cube = opened(tmp_path)
    assert (cube.height, cube.bands, cube.notices) == (21, 3, [])
    assert cube.settings == {
        "wavelengths_nm": [400, 500, 450],
        "bad_bands": [1],
        "scale": 1e-4,
        "no_data": -9999,
    }


@pytest.mark.parametrize(
    ("extra", "expected", "notice"),
    [
        ("wavelength = {0.4, 2.5}", [400, 2500], "micrometres"),
        ("wavelength units = Unknown\nwavelength = {650, 4000}", [650, 4000], "nanometres"),
        ("wavelength units = Wavenumber\nwavelength = {4000, 1000}", [2500, 10000], None),
        ("wavelength units = µm\nwavelength = {450, 550}", [450, 550], "nanometres"),
        ("wavelength = {1, 2}", None, "holds no wavelengths"),
        ("wavelength = {400,5,500,5}", None, "4 wavelengths for 2 bands"),
        ('wavelength units = "nm"\nwavelength = {400,5, 500,5}', [400.5, 500.5], None),
        ("band names = {Red (668 nm), NIR (0.84 um)}", [668, 840], None),
        ("wavelength units = nm\nwavelength = {['450', '550']}", [450, 550], None),
        ("band names = {Band 1, Band 2}", None, None),
    ],
)
def test_wavelengths_become_nanometres_and_guesses_are_shown(tmp_path, extra, expected, notice):
    write_envi(tmp_path / "a.hdr", values(bands=2), extra=extra)
    cube = opened(tmp_path)
    assert cube.settings.get("wavelengths_nm") == expected
    assert notice in cube.notices[0] if notice else not cube.notices


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lines = 21", "lines = 22", "a.raw is truncated"),
        ("data type = 12", "data type = 1", "Check its lines"),
        ("data type = 12", "data type = 7", "does not define"),
        ("lines = 21", "lines = 99999999", "limit is 200,000,000 pixels"),
        ("bands = 6", "bands = 50000", "1 to 4,096"),
        ("lines = 21", "lines = many", "not a whole number"),
        ("interleave = bil", "", "interleave"),
        ("ENVI", "NROWS 21", "not an ENVI header"),
        ("header offset = 0", "wavelength = {400,", "never close"),
        ("header offset = 0", "file compression = 1", "file compression"),
    ],
)
def test_a_header_that_does_not_fit_is_refused_with_the_cause(tmp_path, old, new, cause):
    path = write_envi(tmp_path / "a.hdr", values())
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=cause):
        opened(tmp_path)


def test_a_header_may_be_padded_with_zeros(tmp_path):
    write_envi(path := tmp_path / "a.hdr", values())
    path.write_bytes(path.read_bytes().ljust(1024, b"\0"))
    assert_holds(opened(tmp_path), values(), tmp_path)


def test_a_header_without_data_names_the_missing_file(tmp_path):
    write_envi(tmp_path / "scan.hdr", values())
    (tmp_path / "scan.raw").unlink()
    with pytest.raises(UserError, match=r"data file is missing.*scan\.raw"):
        opened(tmp_path)


def test_complex_values_are_refused(tmp_path):
    write_envi(tmp_path / "a.hdr", values(dtype=np.complex64))
    with pytest.raises(UserError, match="complex"):
        opened(tmp_path)
