"""What one band's image file says of itself before it is decoded."""

import re
from pathlib import Path
from typing import NamedTuple

from datasets.formats.decoding import TIFF_MAGIC, open_header
from datasets.formats.refusals import refusing_damage

_XMP_TAG = 700
# MicaSense and Parrot write an element, DJI an attribute.
_XMP_WAVELENGTH = re.compile(r"CentralWavelength\s*(?:=\s*[\"']|>)(?:\s*<rdf:\w+>)*\s*(\d+\.?\d*)")


class BandHeader(NamedTuple):
    size: tuple[int, int]
    grey: bool
    wavelength_nm: float | None


def read_band_header(path: Path) -> BandHeader:
    with refusing_damage("image"), path.open("rb") as file:
        if file.read(4) in TIFF_MAGIC:
            from datasets.formats.tiffs import open_tiff

            with open_tiff(path) as tiff:
                page = tiff.pages.first
                size, grey = (page.imagelength, page.imagewidth), page.samplesperpixel == 1
                xmp = page.tags.valueof(_XMP_TAG, "")
        else:
            image = open_header(file)
            size, grey = (image.height, image.width), image.getbands()[0] in "LIF"
            xmp = image.info.get("xmp", "")
    text = xmp.decode(errors="replace") if isinstance(xmp, bytes) else str(xmp)
    match = _XMP_WAVELENGTH.search(text)
    return BandHeader(size, grey, float(match[1]) if match else None)
