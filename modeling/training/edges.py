"""Enlarges a network's small logits to an image's own size, along the edges that it has there."""

from collections.abc import Sequence

import cv2
import numpy as np

from modeling.training.examples import resized

REACH = 0.02  # of the image's side: how far around a pixel the two sides' colours are taken
PULL = 4.0  # the most that its colour adds to a pixel's logit
FAINT = 8.0  # in levels: a contrast below this moves no edge


def enlarge_along_edges(
    logits: np.ndarray,
    views: Sequence[np.ndarray],
    shares: Sequence[np.ndarray],
    rows: int,
    columns: int,
) -> np.ndarray:
    """float32 (rows, columns) logits.

    Near the outline, each pixel is pulled towards the object or the ground, whichever has a local
    colour nearer its own. The uint8 `views` count by their `shares`, which are shaped as `logits`.
    """

    def blurred(plane: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(plane, (0, 0), REACH * len(plane))

    salient = (1 + np.tanh(logits)) / 2
    # Squares keep the mixed pixels of the outline itself out of both colours.
    sides = [(weight, blurred(weight)) for weight in (salient**2 + 1e-9, (1 - salient) ** 2 + 1e-9)]
    from_object, from_ground = distances = np.zeros((2, rows, columns), np.float32)
    for view, share in zip(views, shares, strict=True):
        channels = cv2.split(view)
        counted = resized(share / len(channels), rows, columns)
        for channel in channels:
            small, full = resized(channel, *logits.shape), resized(channel, rows, columns)
            for distance, (weight, total) in zip(distances, sides, strict=True):
                # In place from here on, since a plane of 24 megapixels is 96 MB.
                difference = resized(blurred(small * weight) / total, rows, columns)
                difference -= full
                cv2.accumulateProduct(np.square(difference, out=difference), counted, distance)
                del difference
    lean = np.subtract(from_ground, from_object, out=counted)
    from_ground += from_object
    from_ground += FAINT**2
    lean /= from_ground
    around = blurred(salient)
    lean *= resized(PULL * np.sqrt((4 * around * (1 - around)).clip(0)), rows, columns)
    lean += resized(logits, rows, columns)
    return lean
