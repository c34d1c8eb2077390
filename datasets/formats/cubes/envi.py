"""ENVI: a text header beside a flat binary."""

import math
import re
from pathlib import Path

import numpy as np

from datasets.formats import limits
from datasets.formats.cubes.arrays import ArrayCube, on_disk
from datasets.formats.cubes.cube import Cube
from datasets.formats.cubes.wavelengths import number, set_wavelengths, set_wavelengths_from_names
from datasets.formats.text import text_of
from msod_site.errors import UserError

DATA_SUFFIXES = (
    *(".raw", ".img", ".dat", ".bil", ".bsq", ".bip", ""),
    *(".hyspex", ".bin", ".cube", ".envi", ".float"),
)
_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 6: "c8", 9: "c16"}
_TYPES |= {12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_BAND_AXIS = {"bsq": 0, "bil": 1, "bip": 2}
_LARGEST_HEADER = 8 * 2**20

Header = dict[str, str]


def read_header(path: Path) -> Header:
    """Fields by lower-case key, without their braces."""
    if path.stat().st_size > _LARGEST_HEADER:
        raise UserError("It is too large to be an ENVI header.")
    unpadded = path.read_bytes().partition(bytes(4))[0]  # Some cameras fill a block with zeros.
    lines = (line.strip() for line in text_of(unpadded).splitlines())
    content = (line for line in lines if line and not line.startswith((";", "#")))
    if not next(content, "").upper().startswith("ENVI"):
        raise UserError(
            "It is not an ENVI header, which is text that begins with ENVI. "
            "ESRI, Analyze and Radiance .hdr files are not read."
        )
    header: Header = {}
    for line in content:
        key, _, value = (part.strip() for part in line.partition("="))
        key = " ".join(key.lower().split())
        if line.startswith("{") and header:  # the list starts on the line after its key
            key, value = next(reversed(header)), line
        if not value.startswith("{"):
            header[key] = value.partition(";")[0].strip(" \t\"'")
            continue
        parts = [value[1:]]
        while "}" not in parts[-1]:
            parts.append(next(content, ""))
            if not parts[-1]:
                raise UserError(f'The header is truncated: the braces of "{key}" never close.')
        header[key] = "\n".join(parts).rpartition("}")[0].strip()
    return header


def open_envi(header_path: Path, data_path: Path | None) -> Cube:
    header = read_header(header_path)
    height, width, bands = (_integer(header, key) for key in ("lines", "samples", "bands"))
    dtype = _dtype(header)
    limits.check_cube(height, width, bands, dtype.itemsize)
    interleave = header.get("interleave", "bsq" if bands == 1 else "").lower()
    if interleave not in _BAND_AXIS:
        raise UserError('The header must give "interleave" as bsq, bil or bip.')
    for key in ("file compression", "major frame offsets", "minor frame offsets"):
        if any(_numbers(header, key)):
            raise UserError(f'The header sets "{key}". Save the cube again as a plain ENVI file.')
    if data_path is None:
        raise UserError(
            f"Its data file is missing: there is no {header_path.stem} or {header_path.stem}.raw "
            "(or .img, .dat, .bil, .bsq, .bip, .hyspex) beside the header."
        )
    shape = [height, width]
    shape.insert(_BAND_AXIS[interleave], bands)
    offset = _integer(header, "header offset", default=0)
    spare = _spare_bytes(data_path, offset, math.prod(shape) * dtype.itemsize)
    cube = ArrayCube(on_disk(data_path, offset, tuple(shape), dtype), _BAND_AXIS[interleave])
    if spare:
        cube.notices.append(
            f"{data_path.name} has {spare:,} more bytes than the header describes. "
            "Check the picture: the header may be wrong."
        )
    if "byte order" not in header and dtype.itemsize > 1:
        cube.notices.append("The header gives no byte order. Little-endian is assumed.")
    apply_header(cube, header)
    return cube


def apply_header(cube: Cube, header: Header) -> None:
    """Take wavelengths, scale, no-data and bad bands."""
    units = header.get("wavelength units", "")
    wavelengths = _wavelengths(header, cube.bands)
    if None in wavelengths:
        cube.notices.append("Some of the header's wavelengths are not numbers, and are left out.")
    set_wavelengths(cube, wavelengths, units)
    names = [name.strip() for name in header.get("band names", "").split(",")]
    set_wavelengths_from_names(cube, names, units)
    factor = _real(header, "reflectance scale factor")
    if factor and factor > 0 and factor != 1:
        cube.settings["scale"] = 1 / factor
    if (no_data := _real(header, "data ignore value")) is not None:
        cube.settings["no_data"] = no_data
    usable = _numbers(header, "bbl")
    if len(usable) == cube.bands and 0 in usable and any(usable):
        cube.settings["bad_bands"] = [band for band, flag in enumerate(usable) if flag == 0]


def _wavelengths(header: Header, bands: int) -> list[float | None]:
    """Some cameras write them in the computer's own locale: {450,5; 550,5} or {450,5, 550,5}."""
    key = "wavelength" if header.get("wavelength") else "wavelengths"
    listed = _numbers(header, key)
    local = re.split(r"\s*;\s*|,?\s+", header.get(key, "").rstrip(",;"))
    if len(listed) != bands == len(local):
        return [number(item.replace(",", ".")) for item in local]
    return listed


def _spare_bytes(path: Path, offset: int, values: int) -> int:
    size, needed = path.stat().st_size, offset + values
    if size < needed:
        raise UserError(
            f"The data file {path.name} is truncated: it has {size:,} bytes, "
            f"and the header describes {needed:,}."
        )
    if size - needed >= values:  # as with a wrong data type; some cameras do add a short trailer
        raise UserError(
            f"The data file {path.name} has {size:,} bytes, but the header describes "
            f"{needed:,}. Check its lines, samples, bands and data type."
        )
    return size - needed


def _dtype(header: Header) -> np.dtype:
    code, order = _integer(header, "data type"), _integer(header, "byte order", default=0)
    if code not in _TYPES:
        raise UserError(f'The header\'s "data type" is {code}, which ENVI does not define.')
    if order > 1:
        raise UserError(f'The header\'s "byte order" is {order}; it must be 0 or 1.')
    return np.dtype("<>"[order] + _TYPES[code])


def _integer(header: Header, key: str, default: int | None = None) -> int:
    if not header.get(key):
        if default is None:
            raise UserError(f'The header does not give "{key}".')
        return default
    value = number(header[key])
    if value is None or value < 0 or not value.is_integer():
        raise UserError(f'The header\'s "{key}" is "{header[key][:40]}", not a whole number.')
    return int(value)


def _real(header: Header, key: str) -> float | None:
    text = header.get(key, "").lower()
    if text.lstrip("+-") in ("", "nan", "inf", "none"):
        return None
    if (value := number(re.sub(r",(?!\d{3}$)", ".", text))) is None:
        raise UserError(f'The header\'s "{key}" is "{text[:40]}", not a number.')
    return value


def _numbers(header: Header, key: str) -> list[float | None]:
    return [number(item) for item in re.findall(r"[^\s,;\[\]\"']+", header.get(key, ""))]
