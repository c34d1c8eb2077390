"""Inputs that are the same on every machine: integer sums of a random stream that NumPy froze."""

from functools import cache

import numpy as np

Case = dict[str, np.ndarray]


def _field(seed: int, shape: tuple[int, int], reach: int) -> np.ndarray:
    """Smooth noise: three box filters along each axis."""
    field = np.random.RandomState(seed).randint(0, 16, np.add(shape, 3 * reach)).astype(np.int64)
    for _ in range(6):
        sums = field.cumsum(0)
        field = (sums[reach:] - sums[:-reach]).T
    return field - field.min()


def _pair(seed: int, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """A map with many levels, and a mask that it roughly finds."""
    field = _field(seed, shape, 24)
    rough = _field(seed + 100, shape, 9)
    mixed = 3 * (field * 10**6 // field.max()) + rough * 10**6 // rough.max()
    return mixed, field > field.max() * 2 // 3


def _levels(field: np.ndarray, low: int = 0, high: int = 255) -> np.ndarray:
    return (low + field * (high - low) // field.max()).astype(np.uint8)


@cache
def with_masks() -> dict[str, Case]:
    found = {}
    for seed, shape in enumerate([(120, 160), (161, 97), (240, 320)]):
        field, mask = _pair(seed, shape)
        found[f"smooth-{seed}"] = _levels(field), mask
        found[f"narrow-{seed}"] = _levels(field, 40, 91), mask
        found[f"confident-{seed}"] = (
            _levels((_levels(field).clip(140, 170) - 140).astype(int)),
            mask,
        )
    field, mask = _pair(3, (120, 160))
    saliency, dot = _levels(field), np.zeros_like(mask)
    dot[40, 50] = True
    found |= {
        "inverted": (255 - saliency, mask),
        "perfect": (mask * np.uint8(255), mask),
        "map-of-0-and-1": (mask.view(np.uint8), mask),
        "black": (saliency * 0, mask),
        "grey": (saliency * 0 + 77, mask),
        "white": (saliency * 0 + 255, mask),
        "empty-mask": (saliency, mask & False),
        "full-mask": (saliency, mask | True),
        "one-pixel": (saliency, dot),
        "both-empty": (saliency * 0, mask & False),
    }
    return {name: {"saliency": pair[0], "mask": pair[1]} for name, pair in found.items()}


def with_fixations() -> dict[str, Case]:
    """Of several sizes, with repeated fixations, and with and without ties in the map."""
    cases = {}
    for seed, shape in enumerate([(60, 80), (60, 80), (75, 50), (41, 93), (60, 80), (50, 50)]):
        field, mask = _pair(seed, shape)
        rng = np.random.RandomState(seed)
        spots = np.concatenate([np.argwhere(mask)[::7], np.argwhere(~mask)[::90]])
        rows, columns = (spots[rng.randint(len(spots), size=60)] + rng.rand(60, 2)).T
        ranks = field.argsort(None, "stable").argsort().reshape(shape)
        name, saliency = [
            ("untied", ranks / 1000),
            ("signed", ranks / 1000 - 1),
            ("levels", _levels(field)),
            ("sparse", _levels((_levels(field).clip(150, 255) - 150).astype(int))),
            ("constant", _levels(field) * 0 + 9),
            ("black", _levels(field) * 0),
        ][seed]
        density = _field(seed, shape, 24) ** 2 * mask / 1e9
        cases[name] = {"saliency": saliency, "rows": rows, "columns": columns, "density": density}
    return cases


def with_masks_as_fixations() -> dict[str, Case]:
    cases = {}
    for seed in range(3):
        field, mask = _pair(seed, (60, 80))
        rows, columns = mask.nonzero()
        points = {"rows": rows, "columns": columns, "density": mask.astype(float)}
        cases[f"mask-{seed}"] = {"saliency": _levels(field), **points}
    return cases
