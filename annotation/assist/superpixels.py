"""Superpixels on every band.

SLIC (Achanta et al., 2012) runs on a reduced copy, for speed. The pixels along each border are
then given to the most alike cell nearby, so that borders are exact at full size.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from annotation.assist.likeness import Space, space_of, tolerance_for
from datasets.imaging import spectral
from datasets.imaging.scene import Scene

_COARSE_PIXELS = 200_000
_COMPONENTS = 8
_COMPACTNESS = 0.12
_FAINT = 0.04


@dataclass(frozen=True)
class Superpixels:
    cells: np.ndarray
    """uint16 (rows, columns)."""
    borders: np.ndarray
    """(borders, 3): two neighbouring cells, and the tolerance at which they are alike."""


def superpixels(scene: Scene, count: int) -> Superpixels:
    from skimage.segmentation import slic

    step = math.ceil(math.sqrt(scene.height * scene.width / _COARSE_PIXELS))
    vectors = _vectors(space_of(scene), step)
    sampled = np.ascontiguousarray(vectors[::step, ::step])
    # SLIC would give a small fragment to whichever neighbour comes first, across any edge.
    coarse = slic(
        sampled,
        n_segments=count,
        compactness=_COMPACTNESS,
        max_num_iter=6,
        min_size_factor=0,
        convert2lab=False,
        start_label=0,
    )
    coarse = _absorb_fragments(coarse, sampled, coarse.size / count / 5).astype(np.uint16)
    means = _means(coarse, sampled)
    a, b, distances = _borders(coarse, means)
    borders = np.column_stack([a, b, tolerance_for(distances)])[a < b]
    return Superpixels(_sharpen(coarse, step, vectors, means), borders)


def _means(cells: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    sums = [np.bincount(cells.ravel(), band.ravel()) for band in np.moveaxis(vectors, -1, 0)]
    return (np.array(sums) / np.maximum(np.bincount(cells.ravel()), 1)).T.astype(np.float32)


def _absorb_fragments(cells: np.ndarray, vectors: np.ndarray, smallest: float) -> np.ndarray:
    """Join each cell of too few pixels to its most alike neighbour, until none is left."""
    from scipy.sparse import coo_array, csgraph

    while (small := np.bincount(cells.ravel()) < smallest).any() and len(small) > 1:
        a, b, distances = _borders(cells, _means(cells, vectors))
        order = np.lexsort((distances, a))
        nearest = order[np.unique(a[order], return_index=True)[1]]
        nearest = nearest[small[a[nearest]]]
        links = coo_array((np.ones(len(nearest)), (a[nearest], b[nearest])), (len(small),) * 2)
        cells = csgraph.connected_components(links, directed=False)[1][cells]
    return cells


def _vectors(space: Space, step: int) -> np.ndarray:
    """Many bands are reduced to their principal components, which keeps distances nearly whole."""
    scene, pca = space.scene, None
    if len(scene.good_bands) > _COMPONENTS:
        sample = np.nan_to_num(np.concatenate(list(space.blocks(3 * step))))
        pca = spectral.fit_pca(sample, components=_COMPONENTS)
    vectors, top = np.empty(0, np.float32), 0
    for block in space.blocks():
        np.copyto(block, 0, where=~np.isfinite(block))
        part = pca.project(block) if pca else block
        if not top:
            vectors = np.empty((scene.height, *part.shape[1:]), np.float32)
        vectors[top : top + len(part)] = part
        top += len(part)
    return vectors


def _sharpen(coarse: np.ndarray, step: int, vectors: np.ndarray, means: np.ndarray) -> np.ndarray:
    height, width = vectors.shape[:2]
    near = np.ones((3, 3), np.uint8)
    mixed = cv2.dilate(coarse, near) != cv2.erode(coarse, near)

    def enlarge(array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(array.repeat(step, 0)[:height].repeat(step, 1)[:, :width])

    cells = enlarge(coarse)
    rows, columns = np.nonzero(enlarge(mixed))
    own, padded = vectors[rows, columns], np.pad(coarse, 1, mode="edge")
    home = (rows // step + 1) * padded.shape[1] + columns // step + 1

    def distance(cell: np.ndarray) -> np.ndarray:
        difference = own - means.take(cell, axis=0)
        return np.einsum("pb,pb->p", difference, difference)

    best = padded.take(home)
    # Only a clearly better cell wins a pixel, or noise would fray every border.
    least = distance(best) / 4 - (_FAINT * np.ptp(means)) ** 2
    for down, across in np.argwhere(near) - 1:
        cell = padded.take(home + down * padded.shape[1] + across)
        apart = distance(cell)
        best, least = np.where(apart < least, cell, best), np.minimum(apart, least)
    cells[rows, columns] = best
    return cells


def _borders(cells: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every two neighbouring cells, both ways round, and the distance between their means."""
    sides = [(cells[:, 1:], cells[:, :-1]), (cells[1:], cells[:-1])]
    first, second = np.hstack([(a[a != b], b[a != b]) for a, b in sides]).astype(np.int64)
    count = len(means)
    a, b = np.divmod(np.unique([first * count + second, second * count + first]), count)
    return a, b, np.linalg.norm(means[a] - means[b], axis=1)
