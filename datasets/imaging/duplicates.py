"""Near-duplicate images: a perceptual hash, and a search that scales to whole libraries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import cv2
import numpy as np

from msod_site.parallel import in_threads

_BYTES = 32
_NEAR = 52  # bits of 256 that may differ; unrelated photographs differ in about 128
_NEIGHBOURS = 24  # bounds the work in a bucket crowded by copies, which chain together anyway


def fingerprint(image: np.ndarray) -> bytes:
    """32 bytes for a uint8 image, grey or RGB. Empty if it is flat or noise: that matches nothing.

    The bits are the signs of the 16 x 16 lowest cosine frequencies, after local contrast is evened
    out so that neither exposure nor one strong edge decides them.
    """
    thumbnail = _thumbnail(image)
    strength = abs(cv2.dct(thumbnail))
    structure, noise = (
        np.sort(part, None)[192] for part in (strength[:16, :16], strength[48:, 48:])
    )
    if structure < max(0.5, 2 * noise):
        return b""
    detail = thumbnail - cv2.GaussianBlur(thumbnail, (0, 0), 4)
    contrast = cv2.GaussianBlur(abs(detail), (0, 0), 4)
    evened = detail / (contrast + 0.5 * contrast.mean())
    return np.packbits(cv2.dct(evened)[1:17, 1:17] > 0).tobytes()


def fingerprints_of(*views: np.ndarray | None) -> list[str]:
    """As a revision keeps them: in hex, one for each view that the sample has."""
    return [fingerprint(view).hex() for view in views if view is not None]


def _thumbnail(image: np.ndarray) -> np.ndarray:
    if max(image.shape) > 1200:  # a sample of the pixels is enough
        image = cv2.resize(image, (640, 640))
    if image.ndim == 3 and image.shape[2] == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.resize(image.astype(np.float32), (64, 64), interpolation=cv2.INTER_AREA)


def near_groups(fingerprints: Sequence[Sequence[bytes]]) -> list[list[int]]:
    """Groups of two or more samples, by position, joined by chains of near views.

    Each sample brings one fingerprint per view. The groups don't depend on the samples' order.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    owners = np.array([at for at, views in enumerate(fingerprints) for view in views if view], int)
    joined = b"".join(view for views in fingerprints for view in views)
    distinct, first, kind = np.unique(
        np.frombuffer(joined, f"V{_BYTES}"), return_index=True, return_inverse=True
    )
    count = len(fingerprints)
    group = np.arange(count)

    def join(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        links = np.stack([group[left], group[right]])
        links = links[:, links[0] != links[1]]
        if not links.size:
            return group
        graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(count, count))
        return connected_components(graph, directed=False)[1][group]

    group = join(owners, owners[first][kind])
    for pairs in _near_pairs(distinct.view(np.uint8).reshape(-1, _BYTES)):
        group = join(*owners[first[pairs]])
    members = defaultdict(list)
    for at, label in enumerate(group.tolist()):
        members[label].append(at)
    return [samples for samples in members.values() if len(samples) > 1]


def _near_pairs(codes: np.ndarray) -> Iterator[np.ndarray]:
    """Batches (2, n) of near rows. Only rows that share one of 128 pairs of bytes are compared."""
    columns = np.ascontiguousarray(codes.T)

    def search(table: tuple[int, int]) -> np.ndarray:
        byte, gap = table
        keys = columns[byte].astype(np.uint16) << 8 | columns[(byte + gap) % _BYTES]
        order = np.argsort(keys, kind="stable")
        keys, words = keys[order], codes.view(np.uint64).take(order, axis=0)
        found = [np.empty((2, 0), int)]
        rows = np.arange(len(keys))
        for offset in range(1, _NEIGHBOURS + 1):
            rows = rows[: np.searchsorted(rows, len(keys) - offset)]
            rows = rows[keys[rows] == keys[rows + offset]]
            if not len(rows):
                break
            differing = np.bitwise_count(words.take(rows, 0) ^ words.take(rows + offset, 0))
            near = rows[np.einsum("ij->i", differing, dtype=np.uint16) <= _NEAR]
            found.append(order[np.stack([near, near + offset])])
        return np.hstack(found)

    return in_threads(search, product(range(_BYTES), (3, 7, 10, 15)))
