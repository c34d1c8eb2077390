"""Which of a cube's bands stand for red, green, blue and near infrared."""

from datasets.imaging.spec import CubeSettings

# (ideal, shortest, longest) in nm
_RED = (640, 590, 700)
_GREEN = (550, 510, 589)
_BLUE = (460, 400, 509)
_NEAR_INFRARED = (850, 750, 1100)


def good_bands(settings: CubeSettings, count: int) -> list[int]:
    bad = set(settings.get("bad_bands", []))
    return [band for band in range(count) if band not in bad] or list(range(count))


def true_colour_bands(settings: CubeSettings, count: int) -> list[int] | None:
    if "rgb_bands" in settings:
        return list(settings["rgb_bands"])
    found = [_nearest(settings, count, colour) for colour in (_RED, _GREEN, _BLUE)]
    bands = [band for band in found if band is not None]
    return bands if len(bands) == 3 else None


def spread_bands(settings: CubeSettings, count: int) -> list[int]:
    """A stand-in for true colour: three bands across the range, the longest as red."""
    bands = good_bands(settings, count)
    known = _known(settings, count)
    if len(known) == len(bands):
        bands.sort(key=known.__getitem__)
    # A sensor's first and last bands are its noisiest.
    return [bands[int(len(bands) * share)] for share in (5 / 6, 1 / 2, 1 / 6)]


def red_and_green_bands(settings: CubeSettings, count: int) -> tuple[int | None, int | None]:
    """These two are enough for colour-infrared, and many cameras have no blue."""
    if "rgb_bands" in settings:
        return settings["rgb_bands"][0], settings["rgb_bands"][1]
    chlorophyll_red = (665, *_RED[1:])
    return _nearest(settings, count, chlorophyll_red), _nearest(settings, count, _GREEN)


def near_infrared_band(settings: CubeSettings, count: int) -> int | None:
    return settings.get("nir_band", _nearest(settings, count, _NEAR_INFRARED))


def _known(settings: CubeSettings, count: int) -> dict[int, float]:
    wavelengths = dict(enumerate(settings.get("wavelengths_nm", [])))
    return {band: nm for band in good_bands(settings, count) if (nm := wavelengths.get(band))}


def _nearest(settings: CubeSettings, count: int, colour: tuple[int, ...]) -> int | None:
    ideal, shortest, longest = colour
    known = _known(settings, count)
    inside = [band for band, nm in known.items() if shortest <= nm <= longest]
    return min(inside, key=lambda band: abs(known[band] - ideal), default=None)
