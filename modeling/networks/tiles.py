"""Winograd's two transforms, compiled: from an image to transformed 6×6 tiles, and back.

Images are float32 (batch, rows, columns, channels) and tiles are (36, tiles, channels). A tile
starts every 4 pixels, and a row of them is a strip. `rows` and `columns` give the pixel under each
place of the tiles' grid, or -1 for none, which is how an image is padded without being copied.
"""

import numpy as np
from numba import njit, prange

Grid = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The 6×6 matrix, `rows` and `columns`."""


@njit(inline="always")
def _mix(out: np.ndarray, weights: np.ndarray, six: tuple[np.ndarray, ...], add: bool) -> None:
    a, b, c, d, e, f = six
    wa, wb, wc, wd, we, wf = weights[0], weights[1], weights[2], weights[3], weights[4], weights[5]
    for k in range(len(out)):
        mixed = wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k] + we * e[k] + wf * f[k]
        out[k] = out[k] + mixed if add else mixed


@njit(inline="always")
def _six(lines: np.ndarray, places: np.ndarray, at: int) -> tuple[np.ndarray, ...]:
    return (
        lines[places[at]],
        lines[places[at + 1]],
        lines[places[at + 2]],
        lines[places[at + 3]],
        lines[places[at + 4]],
        lines[places[at + 5]],
    )


@njit(cache=True, fastmath=True)
def _spread_strip(image: np.ndarray, grid: Grid, tiles: np.ndarray, at: np.int64) -> None:
    matrix, rows, columns = grid
    height, width, channels = image.shape
    # The extra pixel at the end stays zero, and is the one that -1 finds.
    line = np.zeros((width + 1, channels), np.float32)
    six = _six(image.reshape(height, -1), rows, 0)
    weights = matrix * (rows >= 0).astype(np.float32)
    for i in range(6):
        _mix(line[:width].reshape(-1), weights[i], six, False)
        for tile in range(len(columns) // 4):
            pixels = _six(line, columns, 4 * tile)
            for j in range(6):
                _mix(tiles[6 * i + j, at + tile], matrix[j], pixels, False)


@njit(cache=True, fastmath=True)
def _collect_strip(image: np.ndarray, grid: Grid, tiles: np.ndarray, at: np.int64) -> None:
    matrix, rows, columns = grid
    _, width, channels = image.shape
    lines = np.zeros((6, width, channels), np.float32)
    for i in range(6):
        for tile in range(len(columns) // 4):
            t = at + tile
            k = 6 * i
            six = (
                tiles[k, t],
                tiles[k + 1, t],
                tiles[k + 2, t],
                tiles[k + 3, t],
                tiles[k + 4, t],
                tiles[k + 5, t],
            )
            for j in range(6):
                if columns[4 * tile + j] >= 0:
                    _mix(lines[i, columns[4 * tile + j]], matrix[:, j], six, True)
    stacked = _six(lines.reshape(6, -1), np.arange(6), 0)
    for i in range(6):
        if rows[i] >= 0:
            _mix(image[rows[i]].reshape(-1), matrix[:, i], stacked, True)


@njit(cache=True, parallel=True)
def transform(images: np.ndarray, grid: Grid, tiles: np.ndarray, first: int, back: bool) -> None:
    """Fill `tiles` with matrix · tile · matrixᵀ, from strip `first` of the batch onwards.

    Going `back` is the transpose: matrixᵀ · tile · matrix is added into the images.
    """
    matrix, rows, columns = grid
    across = len(columns) // 4
    strips = tiles.shape[1] // across
    # Neighbouring strips overlap, so those that write the image take turns.
    turns = 2 if back else 1
    for turn in range(turns):
        for number in prange((strips + turns - 1 - turn) // turns):
            strip = turns * np.int64(number) + turn
            image, down = divmod(first + strip, len(rows) // 4)
            own = (matrix, rows[4 * down : 4 * down + 6], columns)
            if back:
                _collect_strip(images[image], own, tiles, strip * across)
            else:
                _spread_strip(images[image], own, tiles, strip * across)
