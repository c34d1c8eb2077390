"""The largest input that is accepted. Each check takes numbers from a header, before decoding."""

from msod_site.errors import UserError

GIB = 2**30

MAX_PIXELS = 200_000_000  # rows x columns of one image or band
MAX_BANDS = 4096
MAX_FILE_BYTES = 64 * GIB  # one file, and the values of one cube once decoded
MAX_IN_MEMORY_BYTES = 4 * GIB  # an image or array whose format can only be decoded whole
MAX_UNPACKED_BYTES = 512 * GIB
MAX_FILES = 1_000_000


def check_pixels(height: int, width: int) -> None:
    if height < 1 or width < 1:
        raise UserError(f"It has no pixels: its size is given as {width} × {height}.")
    if height * width > MAX_PIXELS:
        raise UserError(f"It has {width} × {height} pixels; the limit is {MAX_PIXELS:,} pixels.")


def check_cube(height: int, width: int, bands: int, item_bytes: int) -> None:
    check_pixels(height, width)
    if not 1 <= bands <= MAX_BANDS:
        raise UserError(f"It has {bands:,} bands; a cube may have 1 to {MAX_BANDS:,}.")
    _check_bytes(height * width * bands * item_bytes, MAX_FILE_BYTES, "Its values take")


def check_in_memory(size: int) -> None:
    _check_bytes(size, MAX_IN_MEMORY_BYTES, "This format is decoded whole, and its values take")


def check_file_bytes(size: int) -> None:
    _check_bytes(size, MAX_FILE_BYTES, "The file takes")


def check_unpacked_bytes(size: int) -> None:
    _check_bytes(size, MAX_UNPACKED_BYTES, "Unpacked, the archive takes")


def check_file_count(count: int) -> None:
    if count > MAX_FILES:
        raise UserError(f"There are {count:,} files; the limit for one import is {MAX_FILES:,}.")


def _check_bytes(size: int, limit: int, subject: str) -> None:
    if size > limit:
        raise UserError(f"{subject} {size / GIB:,.1f} GiB; the limit is {limit // GIB} GiB.")
