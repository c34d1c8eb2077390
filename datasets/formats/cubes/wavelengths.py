"""Band centres as files give them, turned into nanometres."""

import math
import re
from collections.abc import Sequence

from datasets.formats.cubes.cube import Cube

_NM_PER_UNIT = {
    r"nm|nano.*": 1.0,
    r"[uµμ]m|micro.*": 1e3,
    r"mm|milli.*": 1e6,
    r"cm|centi.*": 1e7,
    r"m|met(er|re)s?": 1e9,
    r"å|angstr.*": 0.1,
}
_WAVENUMBER = r"wave ?numbers?|cm\^?-1|1/cm"
_NOT_LENGTHS = r"index|[gm]hz"
_LARGEST_MICROMETRES = 20
_NUMBER = r"(\d+(?:\.\d+)?)"
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d\d?(?!\d))")
_WITH_UNIT = re.compile(rf"{_NUMBER}[ _]?(nm|nanomet|[uµμ]m|micromet|micron)", re.IGNORECASE)
_BARE = re.compile(rf"\s*{_NUMBER}\s*(\(.*\))?\s*")


def number(text: object) -> float | None:
    """A finite number, or None."""
    try:
        value = float(str(text))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def set_wavelengths(cube: Cube, values: Sequence[float | None], units: str = "") -> None:
    """Store them in the cube's settings, with a notice for anything guessed or left out."""
    known = [value for value in values if value and value > 0]
    units = units.strip().lower()
    if not known:
        return
    if len(values) != cube.bands:
        cube.notices.append(
            f"The file lists {len(values)} wavelengths for {cube.bands} bands, so none is used."
        )
        return
    factor = next((f for unit, f in _NM_PER_UNIT.items() if re.fullmatch(unit, units)), None)
    counting = list(values) in (list(range(cube.bands)), list(range(1, cube.bands + 1)))
    if re.fullmatch(_NOT_LENGTHS, units) or (counting and factor != 1e3):
        cube.notices.append("The file's wavelength list holds no wavelengths, so it is not used.")
        return
    if re.fullmatch(_WAVENUMBER, units):
        values, factor = [1e7 / value if value else None for value in values], 1.0
    likely = 1e3 if max(known) < _LARGEST_MICROMETRES else 1.0
    mislabelled = (factor == 1.0 and likely == 1e3) or (factor == 1e3 and min(known) > 200)
    if factor is None or mislabelled:
        problem = "have no stated unit" if factor is None else f'are unlikely to be "{units}"'
        factor = likely
        cube.notices.append(
            f"The wavelengths ({min(known):g} to {max(known):g}) {problem}. "
            f"They are read as {'nanometres' if likely == 1 else 'micrometres'}."
        )
    cube.settings["wavelengths_nm"] = [
        round(value * factor, 6) if value and value > 0 else None for value in values
    ]


def set_wavelengths_from_names(cube: Cube, names: Sequence[str], units: str = "") -> None:
    """For names such as "Red (668 nm)" or "560.84", but not "Band 3" or "3"."""
    if "wavelengths_nm" in cube.settings or len(names) != cube.bands:
        return
    names = [_DECIMAL_COMMA.sub(".", name) for name in names]
    stated = [_WITH_UNIT.search(name) for name in names]
    if any(stated):
        values = [m and float(m[1]) * (1 if m[2][0] in "nN" else 1e3) for m in stated]
        set_wavelengths(cube, [value or None for value in values], "nm")
        return
    bare = [match[1] for name in names if (match := _BARE.fullmatch(name))]
    if len(bare) == len(names) and all("." in text or float(text) >= 200 for text in bare):
        set_wavelengths(cube, [float(text) for text in bare], units)
