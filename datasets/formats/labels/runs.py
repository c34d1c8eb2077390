"""The run lengths of COCO, CVAT and Label Studio. Each is checked before any pixel is made."""

from collections.abc import Sequence

import numpy as np

from datasets.formats import limits
from datasets.formats.labels.drawings import NOTHING, Patch
from msod_site.errors import UserError


def checked(lengths: Sequence[int] | np.ndarray, height: int, width: int) -> np.ndarray:
    """Lengths of background and object by turns, which must cover exactly this many pixels."""
    limits.check_pixels(height, width)
    runs = np.asarray(lengths)
    if (
        runs.ndim != 1
        or runs.dtype.kind not in "iuf"
        or not len(runs)
        or (runs != runs.round()).any()
    ):
        raise UserError("A mask's run lengths are not a list of whole numbers.")
    if runs.min() < 0 or runs.max() > height * width:
        raise UserError(f"A mask has a run that is negative, or longer than {width} × {height}.")
    if (total := int(runs.sum())) != height * width:
        raise UserError(
            f"A mask's run lengths add up to {total:,} pixels, but its size of {width} × {height} "
            f"needs {height * width:,}."
        )
    return runs.astype(np.int64)


def along_rows(runs: np.ndarray, width: int) -> Patch:
    """The rows that checked runs touch."""
    runs = runs[: len(runs) // 2 * 2].copy()
    if not len(runs):
        return NOTHING
    top, runs[0] = divmod(int(runs[0]), width)
    runs = np.append(runs, -runs.sum() % width)
    return Patch(np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(-1, width), top)


def down_columns(runs: np.ndarray, height: int) -> Patch:
    pixels, left, _ = along_rows(runs, height)
    return Patch(pixels.T, 0, left)


def from_coco_text(text: str | bytes) -> np.ndarray:
    """COCO's compressed counts. pycocotools would read past the end of damaged ones.

    A number is five bits to a character, least first, with a sixth that says more follow. From
    the fourth on, each is the difference from the count two before.
    """
    data = text.encode(errors="replace") if isinstance(text, str) else text
    codes = np.frombuffer(data, np.uint8).astype(np.int64) - 48
    if not len(codes) or codes.min() < 0 or codes.max() > 63 or codes[-1] & 32:
        raise UserError("A mask's compressed run lengths are cut short or damaged.")
    ends = np.flatnonzero(codes < 32)
    starts = np.append(0, ends[:-1] + 1)
    digits = ends - starts + 1
    if digits.max() > 7:
        raise UserError("A mask's compressed run lengths hold a number that is too large.")
    place = np.arange(len(codes)) - np.repeat(starts, digits)
    counts = np.add.reduceat((codes & 31) << 5 * place, starts)
    counts -= (codes[ends] >> 4) << 5 * digits
    counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
    return counts


class _Bits:
    def __init__(self, data: Sequence[int]) -> None:
        try:
            packed = np.frombuffer(bytes(list(data)), np.uint8)
        except (TypeError, ValueError):
            raise UserError("A brush mask is not a list of bytes.") from None
        self._digits = (np.unpackbits(packed) + ord("0")).tobytes()
        self._at = 0

    def take(self, count: int) -> int:
        self._at += count
        if self._at > len(self._digits):
            raise UserError("A brush mask's run lengths are cut short.")
        return int(self._digits[self._at - count : self._at], 2)


def from_brush(data: Sequence[int], height: int, width: int) -> Patch:
    """Label Studio's runs over RGBA bytes. A pixel counts if it is at least half opaque."""
    limits.check_pixels(height, width)
    bits = _Bits(data)
    total, word = bits.take(32), bits.take(5) + 1
    length_bits = [bits.take(4) + 1 for _ in range(4)]
    if total != 4 * height * width:
        raise UserError(f"A brush mask has {total // 4:,} pixels, not {width} × {height}.")
    ends, values = [0], []
    while (at := ends[-1]) < total:
        repeated = bits.take(1)
        length = bits.take(length_bits[bits.take(2)]) + 1
        for end in [at + length] if repeated else range(at + 1, at + length + 1):
            ends.append(min(end, total))
            values.append(bits.take(word))
    # Every fourth byte is an alpha, so this many of them lie before each end.
    pixels = np.repeat(np.array(values) >= 128, np.diff(np.array(ends) // 4))
    return Patch(pixels.reshape(height, width))
