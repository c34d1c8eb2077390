"""Felzenszwalb and Huttenlocher, "Efficient graph-based image segmentation", 2004.

scikit-image has it too, but takes several times RC's whole budget.
"""

import cv2
import numba
import numpy as np

from modeling.detectors.maps import blurred

_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))


def graph_segments(colours: np.ndarray, *, sigma: float, scale: float, least: int) -> np.ndarray:
    """(rows, columns) labels from 0, of a float32 image of three channels, with 8 neighbours."""
    smooth = blurred(colours, sigma, 2 * int(np.ceil(4 * sigma)) + 1)
    rows, columns = smooth.shape[:2]
    weights = np.full((rows, columns, len(_NEIGHBOURS)), np.inf, np.float32)
    for index, (down, right) in enumerate(_NEIGHBOURS):
        here = np.s_[: rows - down, max(-right, 0) : columns - max(right, 0)]
        there = np.s_[down:, max(right, 0) : columns + min(right, 0)]
        if smooth[here].size:
            squares = np.square(smooth[here] - smooth[there])
            weights[(*here, index)] = np.sqrt(cv2.transform(squares, np.ones((1, 3))))
    # Positive floats sort as their bits do. With the edge's number below them, a plain sort is a
    # stable argsort, and far quicker.
    keys = weights.ravel().view(np.uint32).astype(np.int64) << 32
    keys |= np.arange(len(keys))
    keys.sort()
    keys = keys[: np.count_nonzero(np.isfinite(weights))]
    ordered = (keys >> 32).astype(np.uint32).view(np.float32)
    offsets = np.array([down * columns + right for down, right in _NEIGHBOURS], np.int32)
    roots = np.arange(rows * columns, dtype=np.int32)
    _merge(roots, keys.astype(np.int32), ordered, offsets, float(scale), least)
    numbers = np.cumsum(roots == np.arange(len(roots))) - 1
    return numbers[roots].reshape(rows, columns)


@numba.njit(cache=True, nogil=True)
def _merge(
    parents: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    scale: float,
    least: int,
) -> None:
    """Join regions along the sorted edges, then the small ones, and leave each pixel's root."""
    sizes, limits = np.ones(len(parents), np.int32), np.full(len(parents), scale, np.float32)
    count = len(edges)
    for tidying in (False, True):
        refused = 0
        for index in range(count):
            edge = edges[index]
            a, b = _root(parents, edge >> 2), _root(parents, (edge >> 2) + offsets[edge & 3])
            if a == b:
                continue
            if sizes[a] < sizes[b]:
                a, b = b, a
            if sizes[b] < least if tidying else weights[index] <= min(limits[a], limits[b]):
                parents[b] = a
                sizes[a] += sizes[b]
                limits[a] = weights[index] + scale / sizes[a]
            else:
                edges[refused] = edge
                refused += 1
        count = refused
    for pixel in range(len(parents)):
        parents[pixel] = _root(parents, pixel)


@numba.njit(inline="always")
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
