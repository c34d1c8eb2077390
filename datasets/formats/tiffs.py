"""TIFF files that hold an ordinary image, and the checks that cubes share with them."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from datasets.formats import limits
from datasets.formats.decoding import ORIENTATION_TAG, Decoded, valid_orientation
from msod_site.errors import UserError

_JPEG_COMPRESSIONS = (6, 7)


def open_tiff(path: Path) -> tifffile.TiffFile:
    # OME and Micro-Manager metadata can name other files, which tifffile would then open.
    return tifffile.TiffFile(path, is_ome=False, is_mmstack=False, is_ndtiff=False)


def full_size_pages(tiff: tifffile.TiffFile) -> list[Any]:
    """The pages like the largest one. Others are overviews, thumbnails or validity masks."""
    if len(tiff.pages) > 2 * limits.MAX_BANDS:
        raise UserError(f"It has {len(tiff.pages):,} pages; the limit is {limits.MAX_BANDS:,}.")
    pages = [page.aspage() for page in tiff.pages]
    pages = [page for page in pages if not page.is_mask]
    if not pages:
        raise UserError("The TIFF is truncated or damaged: it holds no image.")
    main = max(pages, key=lambda page: page.imagelength * page.imagewidth)
    return [page for page in pages if (page.shape, page.dtype) == (main.shape, main.dtype)]


def check_complete(tiff: tifffile.TiffFile, pages: list[Any]) -> None:
    size = tiff.filehandle.size
    needed = max(max(map(sum, zip(p.dataoffsets, p.databytecounts, strict=True))) for p in pages)
    if needed > size:
        raise UserError(f"The TIFF is truncated: it has {size:,} of at least {needed:,} bytes.")
    if pages[0].samplesperpixel > 1 or tiff.pages.next_page_offset is None:
        return
    # tifffile stops quietly at a page that lies past the end, which would drop bands.
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise UserError("The TIFF is truncated: some of its pages are missing.")


def declares_alpha(page: Any) -> bool:
    return bool(page.extrasamples) and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED


def decode_tiff(path: Path) -> Decoded:
    with open_tiff(path) as tiff:
        pages = full_size_pages(tiff)
        page = pages[0]
        limits.check_pixels(page.imagelength, page.imagewidth)
        channels = page.samplesperpixel
        if channels > 4 or (channels == 1 and len(pages) > 1):
            bands = max(channels, len(pages))
            raise UserError(f"It has {bands} bands, so it is a cube and not an ordinary image.")
        limits.check_in_memory(page.nbytes)
        check_complete(tiff, pages)
        samples = page.asarray(maxworkers=1)
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        return _interpret(page, samples.reshape(page.imagelength, page.imagewidth, channels))


def _interpret(page: Any, samples: np.ndarray) -> Decoded:
    orientation = valid_orientation(page.tags.valueof(ORIENTATION_TAG))
    if samples.dtype.kind == "c":
        raise UserError("It holds complex numbers, which can't be shown as an image.")
    if page.photometric == PHOTOMETRIC.PALETTE:
        return Decoded(samples[..., :1].astype(np.uint8), orientation, palette=_palette(page))
    bits = page.bitspersample if page.bitspersample < samples.dtype.itemsize * 8 else None
    if samples.dtype == bool:
        samples, bits = samples.astype(np.uint8) * 255, None
    if samples.dtype.kind == "u" and page.photometric == PHOTOMETRIC.MINISWHITE:
        samples = (2**bits - 1 if bits else np.iinfo(samples.dtype).max) - samples
    if samples.shape[2] == 4 and page.photometric == PHOTOMETRIC.SEPARATED:
        clear = 1 - samples / np.float32(np.iinfo(samples.dtype).max)
        return Decoded(np.rint(clear[..., :3] * clear[..., 3:] * 255).astype(np.uint8), orientation)
    alpha = None
    if samples.shape[2] == 2 or (samples.shape[2] == 4 and _is_alpha(page, samples[..., 3])):
        samples, alpha = samples[..., :-1], samples[..., -1]
    lossy = page.compression in _JPEG_COMPRESSIONS
    return Decoded(samples, orientation, alpha=alpha, lossy=lossy, bits=bits)


def _palette(page: Any) -> np.ndarray:
    colours = page.colormap.T[:256]
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(colours)] = colours >> 8 if colours.max() > 255 else colours
    return palette


def _is_alpha(page: Any, channel: np.ndarray) -> bool:
    """Most writers call any fourth channel alpha, near-infrared too, so look at its values."""
    opaque = 1.0 if channel.dtype.kind == "f" else np.iinfo(channel.dtype).max
    if not declares_alpha(page):
        return bool((channel == opaque).all())
    extremes = np.count_nonzero((channel == 0) | (channel == opaque))
    return bool(extremes > 0.8 * channel.size or channel.min() == channel.max())
