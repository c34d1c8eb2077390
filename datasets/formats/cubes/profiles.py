"""What is known about a camera whose files don't say it, and what settings must satisfy."""

import math
from typing import NamedTuple

from datasets.imaging.spec import CubeSettings
from msod_site.errors import UserError


class Profile(NamedTuple):
    bands: int
    settings: CubeSettings


CAVE = "CAVE"

BUILT_IN_PROFILES = {
    "Eight-band camera of Martínez et al.": Profile(
        8,
        {
            "wavelengths_nm": [450.0, None, 555.0, None, 680.0, None, None, None],
            "rgb_bands": [4, 2, 0],
        },
    ),
    CAVE: Profile(31, {"wavelengths_nm": [float(nm) for nm in range(400, 701, 10)]}),
}


def check_settings(settings: CubeSettings, bands: int) -> None:
    """Refuse settings that don't fit a cube of this many bands, before they are stored."""
    per_band = {
        "wavelengths": settings.get("wavelengths_nm"),
        "gains": settings.get("gains"),
        "offsets": settings.get("offsets"),
        "alignments": settings.get("band_alignment"),
    }
    for name, values in per_band.items():
        if values is not None and len(values) != bands:
            raise UserError(f"There are {len(values)} {name} for {bands} bands.")
    colour = settings.get("rgb_bands", [0, 0, 0])
    if len(colour) != 3:
        raise UserError("True colour needs three bands: red, green and blue.")
    named = [*colour, settings.get("nir_band", 0), *settings.get("bad_bands", [])]
    if not all(0 <= band < bands for band in named):
        raise UserError(f"A chosen band is not among the cube's {bands}.")
    known = [nm for nm in settings.get("wavelengths_nm", []) if nm is not None]
    positive = [*known, *settings.get("gains", []), settings.get("scale", 1)]
    if not all(0 < value < math.inf for value in positive):
        raise UserError("Wavelengths, gains and the scale must be numbers above zero.")
    if not math.isfinite(settings.get("no_data", 0)):
        raise UserError("The no-data value must be a finite number; NaN always means no data.")
