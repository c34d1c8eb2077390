"""Putting a recording's fixations on their images, and counting those that are dropped."""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annotation.gaze.geometry import Geometry, Placed, place
from annotation.gaze.matching import spelling
from annotation.gaze.reading import Recording
from msod_site.errors import UserError

FATES = {
    "kept": "Kept",
    "withdrawn": "Of a purged observer",
    "calibration": "During calibration",
    "unmatched": "On a stimulus that matches no sample",
    "early": "Over before the image appeared",
    "first": "First of their viewing",
    "no_position": "Without a position",
    "unplaced": "Waiting for the screen geometry",
    "off_image": "Off the image",
    "outside_window": "Outside the time window",
    "short": "Too short",
}
"""What becomes of a fixation. The first reason to drop it is the one that counts."""
_CODE = {name: code for code, name in enumerate(FATES)}
TRIAL = "Trial "
"""Starts what stands for the stimulus in a file that names none."""


@dataclass(frozen=True)
class Filters:
    """Durations are kept whole, even across a change of stimulus, unless a window cuts them."""

    drop_first: bool = False
    min_duration_ms: float = 0
    from_ms: float | None = None
    """From the onset of the image."""
    to_ms: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.min_duration_ms < math.inf:
            raise UserError("The shortest duration must be 0 or more.")
        if not self.window[0] < self.window[1]:
            raise UserError("The time window must end after it starts.")

    @property
    def window(self) -> tuple[float, float]:
        return (
            -math.inf if self.from_ms is None else self.from_ms,
            math.inf if self.to_ms is None else self.to_ms,
        )


class Seen(NamedTuple):
    """One observer's one look at one stimulus."""

    observer: str
    stimulus: str
    fingerprint: str
    """Of what the file says, so it is the same under any options, geometry or file name."""
    values: np.ndarray
    """(kept, 4): x, y, start and duration."""
    degree: float | None


@dataclass(frozen=True)
class Mapped:
    """Parallel to the recording."""

    recording: Recording
    stimulus: np.ndarray
    sizes: np.ndarray
    """(n, 2): the width and height of each one's image, or NaN."""
    placed: Placed
    start_ms: np.ndarray
    duration_ms: np.ndarray
    fate: np.ndarray
    looks: list[np.ndarray]
    """The rows of each look at a matched stimulus, in the order of time."""

    def are(self, *fates: str) -> np.ndarray:
        return np.isin(self.fate, [_CODE[fate] for fate in fates])

    def counts(self) -> dict[str, int]:
        return dict(zip(FATES, np.bincount(self.fate, minlength=len(FATES)).tolist(), strict=True))

    def viewings(self) -> Iterator[Seen]:
        found, kept = self.recording, self.are("kept")
        values = np.column_stack([self.placed.x, self.placed.y, self.start_ms, self.duration_ms])
        raw = np.column_stack([found.x.round(3), found.y.round(3), found.duration_ms.round()])
        raw = np.nan_to_num(raw, nan=-1) + 0.0  # NaN and 0 each have more than one spelling.
        who = {name: spelling(name) for name in np.unique(found.observer).tolist()}
        if not found.names_observers:  # The name is only a file's, and a copy has another.
            who = {name: _digest(raw[found.observer == name].tobytes()) for name in who}
        repeats: Counter[tuple[str, str]] = Counter()
        for rows in self.looks:
            observer, stimulus = str(found.observer[rows[0]]), str(self.stimulus[rows[0]])
            named = repr((who[observer], spelling(str(found.stimulus[rows[0]]))))
            detected = found.checksum[rows[0]]  # Other settings find other fixations in them.
            content = detected.hex() if detected else _digest(named.encode() + raw[rows].tobytes())
            repeats[observer, content] += 1
            degree = float(self.placed.degree[rows[0]])
            yield Seen(
                observer,
                stimulus,
                _digest(f"{content} {repeats[observer, content]}".encode()),
                values[rows[kept[rows]]],
                degree if math.isfinite(degree) else None,
            )


def stimuli_of(recording: Recording) -> np.ndarray:
    """Each fixation's stimulus. In a file that names none, its trials can be matched instead."""
    if (recording.stimulus != "").any() or len(np.unique(recording.trial)) < 2:
        return recording.stimulus
    return np.char.add(TRIAL, recording.trial.astype(str))


def map_recording(
    recording: Recording,
    sizes: Mapping[str, tuple[int, int]],
    geometry: Geometry,
    filters: Filters,
    withdrawn: Collection[str] = (),
) -> Mapped:
    """`sizes` has the width and height of each matched stimulus. No point is ever clamped."""
    stimulus = stimuli_of(recording)
    names, which = np.unique(stimulus, return_inverse=True)
    known = [sizes.get(name, (np.nan, np.nan)) for name in names.tolist()]
    size = np.array(known, float).reshape(-1, 2)[which]
    placed = place(recording, size, geometry)
    gone, unmatched = np.isin(recording.observer, list(withdrawn)), np.isnan(size[:, 0])
    begin, end = recording.start_ms, recording.start_ms + recording.duration_ms
    early = (begin < 0) & (end <= 0)
    looks = _looks(recording, which, ~(gone | recording.calibration | unmatched | early))
    first = np.zeros(len(recording), bool)
    first[[rows[0] for rows in looks]] = filters.drop_first
    opens, closes = filters.window
    cut = np.maximum(opens - begin, 0) + np.maximum(end - closes, 0)
    inside = (placed.x >= 0) & (placed.x < size[:, 0]) & (placed.y >= 0) & (placed.y < size[:, 1])
    reasons = {
        "withdrawn": gone,
        "calibration": recording.calibration,
        "unmatched": unmatched,
        "early": early,
        "first": first,
        "no_position": ~(np.isfinite(recording.x) & np.isfinite(recording.y)),
        "unplaced": placed.unplaced,
        "off_image": ~inside,
        "outside_window": (end <= opens) | (begin >= closes),
        "short": ~(recording.duration_ms >= max(filters.min_duration_ms, 0.01)),
    }
    fate = np.select(list(reasons.values()), [_CODE[name] for name in reasons], _CODE["kept"])
    start, duration = np.maximum(begin, opens), recording.duration_ms - cut
    return Mapped(recording, stimulus, size, placed, start, duration, fate, looks)


def _looks(recording: Recording, stimulus: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
    rows = np.flatnonzero(wanted)
    texts = (recording.trial, recording.observer)
    keys = [stimulus[rows], *(np.unique(text[rows], return_inverse=True)[1] for text in texts)]
    order = np.lexsort([recording.start_ms[rows], *keys])
    changes = np.diff(np.array(keys)[:, order]).any(0)
    return np.split(rows[order], np.flatnonzero(changes) + 1) if len(rows) else []


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()
