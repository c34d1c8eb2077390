"""How well observers agree on where to look, and who stands apart."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import median

import numpy as np

from datasets.formats.fixations import Fixations, bells

FEWEST_TO_JUDGE = 4
_CELLS_PER_SIGMA = 3
_LONGEST_SIDE = 256
_MAD_TO_SIGMA = 1.4826


def coarse(
    fixations: Fixations, shape: tuple[int, int], scale: float
) -> tuple[Fixations, tuple[int, int]]:
    """The fixations on a smaller copy of their image, and its shape."""
    height, width = (max(round(side * scale), 1) for side in shape)
    x = np.minimum(fixations.x * width / shape[1], width - 0.5)
    y = np.minimum(fixations.y * height / shape[0], height - 0.5)
    return replace(fixations, x=x, y=y), (height, width)


def leave_one_out(fixations: Fixations, shape: tuple[int, int], sigma: float) -> dict[str, float]:
    """Each observer's NSS: the others' density at their fixations, in standard deviations.

    0 is chance. Empty for a lone observer.
    """
    scale = min(_CELLS_PER_SIGMA / sigma, _LONGEST_SIDE / max(shape), 1)
    points, grid = coarse(fixations, shape, scale)
    rows, columns = points.pixels()
    down = bells(rows, grid[0], sigma * scale) * points.duration_ms[:, None]
    across = bells(columns, grid[1], sigma * scale)
    names, who = np.unique(points.observer, return_inverse=True)
    owns = [np.flatnonzero(who == number) for number in range(len(names))]
    maps = [down[own].T @ across[own] for own in owns]
    everyone, scores = sum(maps), {}
    for name, own, alone in zip(names.tolist(), owns, maps, strict=True):
        others = everyone - alone
        if spread := others.std():
            scores[name] = float((others[rows[own], columns[own]].mean() - others.mean()) / spread)
    return scores


def outliers(samples: Iterable[Mapping[str, float]]) -> set[str]:
    """Those far below the rest, given each sample's scores.

    An observer is compared with the medians of the samples that they saw, since some pictures
    draw every eye. Far is three robust deviations, and also a third less than the median observer.
    """
    own: dict[str, float] = defaultdict(float)
    usual: dict[str, float] = defaultdict(float)
    for scores in filter(None, samples):
        typical = median(scores.values())
        for observer, score in scores.items():
            own[observer] += score
            usual[observer] += typical
    relative = {name: own[name] / usual[name] for name in own if usual[name] > 0}
    if len(relative) < FEWEST_TO_JUDGE:
        return set()
    values = np.array(list(relative.values()))
    middle = np.median(values)
    floor = min(middle - 3 * _MAD_TO_SIGMA * np.median(np.abs(values - middle)), middle * 2 / 3)
    return {observer for observer, value in relative.items() if value < floor}
