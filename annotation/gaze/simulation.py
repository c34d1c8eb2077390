"""Simulated observers, so that eye tracking can be tried without a tracker."""

from collections.abc import Iterator, Mapping

import numpy as np

SCREEN = np.array([1920, 1080])
OBSERVERS = 6
_FIXATIONS = 12
_ON_OBJECT = 0.75
_TRACKER_ERROR_PX = 8
_SACCADE_MS = 40
_HEADINGS = (
    "Participant name",
    "Recording name",
    "Recording resolution width",
    "Recording resolution height",
    "Presented Media name",
    "Recording timestamp [ms]",
    "Eye movement type",
    "Eye movement type index",
    "Gaze event duration [ms]",
    "Fixation point X [DACS px]",
    "Fixation point Y [DACS px]",
)


def simulated_export(masks: Mapping[str, np.ndarray]) -> str:
    """Fixations in Tobii Pro Lab's layout, on images that fit the screen and are centred on it.

    `masks` says where each stimulus's object is.
    """
    rows = [row for observer in range(OBSERVERS) for row in _recording(observer, masks)]
    return "".join("\t".join(map(str, row)) + "\n" for row in [_HEADINGS, *rows])


def _recording(observer: int, masks: Mapping[str, np.ndarray]) -> Iterator[list[object]]:
    rng, name = np.random.default_rng(observer), f"simulated-{observer + 1}"
    looks = [(stimulus, point) for stimulus in masks for point in _viewing(masks[stimulus], rng)]
    clock = 0
    for index, (stimulus, point) in enumerate(looks, 1):
        duration = 80 + round(rng.gamma(4, 45))
        yield [name, name, *SCREEN, stimulus, clock, "Fixation", index, duration, *point]
        clock += duration + _SACCADE_MS


def _viewing(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Screen x and y of each fixation: most on the object, the rest about the middle."""
    size = np.array(mask.shape[::-1])
    on_object = rng.choice(np.argwhere(mask)[:, ::-1] + 0.5, _FIXATIONS)
    elsewhere = rng.normal(size / 2, size / 4, (_FIXATIONS, 2))
    points = np.where(rng.random((_FIXATIONS, 1)) < _ON_OBJECT, on_object, elsewhere)
    on_screen = (points - size / 2) * (SCREEN / size).min() + SCREEN / 2
    return rng.normal(on_screen, _TRACKER_ERROR_PX).round().astype(int)
