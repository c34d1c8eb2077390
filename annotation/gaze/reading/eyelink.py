"""EyeLink's ASC files: a log of events and messages, which is no table."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from annotation.gaze.reading.detection import Detector
from annotation.gaze.reading.frames import PICTURE, check_row_count, to_recording
from annotation.gaze.reading.layouts import BOX
from annotation.gaze.reading.recording import BOTH_EYES, Recording
from annotation.gaze.reading.text import TextFile
from msod_site.errors import UserError

_EVENT = re.compile(r"\n[ \ufeff]*(EFIX|MSG|START|EVENTS)[ \t]+([^\n]{0,1000})")
_SAMPLE = r"(?m)^\d+(?:\.\d+)?\s+-?[\d.]+\s+-?[\d.]+"
_LOAD = re.compile(rf"IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(.+{PICTURE}|\S+)((?:\s+-?[\d.]+)*)")
_NAMED = re.compile(rf"TRIAL_VAR\s+\S+\s+(.+{PICTURE})\s*$|(?<![^\s=:,])([^\s=:,]+{PICTURE})\b")
_ONSET = re.compile(r"(?i)SYNCTIME|(?:display|stim|stimulus|image)[ _]on(?:set)?\b")
_TOGETHER_MS = 50
_NO_BOX = (math.nan,) * 4
_SCHEMA = {"trial": pl.String, "stimulus": pl.String} | dict.fromkeys(
    ("x", "y", "start", "duration", "checksum", *BOX), pl.Float64
)


class _Fixation(NamedTuple):
    start: float
    duration: float
    x: float
    y: float
    checksum: float = 0


class _Picture(NamedTuple):
    time: float
    name: str
    box: tuple[float, ...] = _NO_BOX

    def holds(self, fixation: _Fixation) -> bool:
        left, top, width, height = self.box
        return 0 <= fixation.x - left < width and 0 <= fixation.y - top < height


@dataclass
class _Trial:
    start: float | None = None
    onset: float | None = None
    name: str = ""
    pictures: list[_Picture] = field(default_factory=list)
    fixations: list[_Fixation] = field(default_factory=list)
    spare: list[_Fixation] = field(default_factory=list)
    """The right eye's, unless it alone was recorded."""

    def shown(self, fixation: _Fixation) -> _Picture:
        """The picture that the eye was on, with its onset."""
        begun = self.fixations[0].start if self.start is None else self.start
        whole = _Picture(begun if self.onset is None else self.onset, self.name)
        if not self.pictures:
            return whole
        # Many scripts name the picture only once the trial is over, or before it begins.
        if not begun <= self.pictures[0].time < self.fixations[-1].start:
            chosen = _under(fixation, [each for each in self.pictures if each.name])
            if self.pictures[-1].time < begun or self.pictures[0].time > begun:
                return chosen._replace(time=whole.time)
        before = [each for each in self.pictures if each.time <= fixation.start]
        if not before and fixation.start + fixation.duration <= self.pictures[0].time:
            return _Picture(begun, "")
        return _under(fixation, before or self.pictures[:1])


def _under(fixation: _Fixation, pictures: list[_Picture]) -> _Picture:
    together = [each for each in pictures if pictures[-1].time - each.time < _TOGETHER_MS]
    return next((each for each in reversed(together) if each.holds(fixation)), pictures[-1])


class _Log:
    def __init__(self) -> None:
        self.trials = [_Trial()]
        self.screens: set[tuple[int, int]] = set()
        self.screen: tuple[int, int] | None = None
        self.head_referenced = self.has_left = False
        self._numbered = self._right_only = False
        self._count = 0

    def hear(self, kind: str, text: str) -> None:
        self._count += 1
        check_row_count(self._count)
        words = text.split() or [""]
        if kind == "EFIX":
            self._fixation(words)
        elif kind == "START":
            self._start(words)
        elif kind == "EVENTS":
            self.head_referenced |= words[0] == "HREF"
        elif found := re.match(r"(\d+(?:\.\d+)?)\s+(?:(-?\d+)\s+)?(.*)", text):
            self._message(float(found[1]) - float(found[2] or 0), found[3])

    def _start(self, words: list[str]) -> None:
        if not self._numbered and self.trials[-1].start is not None:
            self.trials.append(_Trial())
        if self.trials[-1].start is None:
            self.trials[-1].start = _number(words[0])
        self._right_only = "RIGHT" in words and "LEFT" not in words

    def _fixation(self, words: list[str]) -> None:
        if len(words) < 6 or words[0] not in ("L", "R"):
            raise UserError(f"The line “EFIX {' '.join(words)[:60]}” is cut short or damaged.")
        start, _, duration, x, y = map(_number, words[1:6])
        trial, left = self.trials[-1], words[0] == "L"
        self.has_left |= left
        chosen = trial.fixations if left or self._right_only else trial.spare
        chosen.append(_Fixation(start, duration, x, y))

    def _message(self, time: float, text: str) -> None:
        if "TRIALID" in text:
            # Sent just after recording starts, it names the trial that is already open.
            earlier = self.trials[-1].fixations + self.trials[-1].spare
            if self._numbered or any(each.start < time - 1000 for each in earlier):
                self.trials.append(_Trial())
            self._numbered = True
        trial = self.trials[-1]
        if found := re.search(
            r"(?:DISPLAY|GAZE)_COORDS[\s=]+((?:-?\d{1,5}(?:\.\d+)?\s*){4})", text
        ):
            self._coordinates([round(float(word)) for word in found[1].split()])
        elif found := _LOAD.search(text):
            if len(trial.pictures) < 1000:
                trial.pictures.append(_Picture(time, found[2], self._box(found[1], found[3])))
        elif text.startswith("!V CLEAR") and trial.pictures and trial.pictures[-1].name:
            trial.pictures.append(_Picture(time, ""))
        elif found := _NAMED.search(text):
            trial.name = trial.name or found[1] or found[2]
        elif trial.onset is None and _ONSET.match(text):
            trial.onset = time

    def _coordinates(self, corners: list[int]) -> None:
        if len(corners) != 4:
            return
        # Some write the last pixel, 1023, and some the size, 1024.
        width, height = (
            span + span % 2 for span in (corners[2] - corners[0], corners[3] - corners[1])
        )
        if min(width, height) > 0:
            self.screen = (width, height)
            self.screens.add(self.screen)

    def _box(self, anchor: str, text: str) -> tuple[float, ...]:
        if anchor == "FILL":
            return (0, 0, *self.screen) if self.screen else _NO_BOX
        if len(words := text.split()) != 4:
            return _NO_BOX
        x, y, width, height = map(_number, words)
        return (
            (x - width / 2, y - height / 2, width, height)
            if anchor == "CENTER"
            else (x, y, width, height)
        )


def _number(word: str) -> float:
    try:
        return math.nan if word == "." else float(word.replace(",", "."))
    except ValueError:
        raise UserError(f"An event has “{word[:40]}” where a number should be.") from None


def is_asc(file: TextFile) -> bool:
    mark = re.compile(r"\*\* CONVERTED FROM|\s*(MSG\s+\d|[SE]FIX\s+[LR]\s|START\s+\d+\s+[LR])")
    return any(mark.match(line) for line in file.opening)


def read_asc(file: TextFile, observer: str, detector: Detector) -> Recording:
    log = _Log()
    for block in file.blocks():
        for kind, text in _EVENT.findall("\n" + block):
            log.hear(kind, text)
    binocular = log.has_left and any(trial.spare for trial in log.trials)
    for trial in () if log.has_left else log.trials:
        trial.fixations = sorted(trial.fixations + trial.spare)
    facts: dict[str, Any] = {"screen": log.screen if len(log.screens) == 1 else None}
    if not any(trial.fixations for trial in log.trials):
        facts["detector"] = _detect(file, log, detector)
    frame = pl.DataFrame(list(_rows(log.trials)), _SCHEMA, orient="row")
    return to_recording(
        frame.with_columns(observer=pl.lit(observer)),
        "eyelink-asc",
        space="camera" if log.head_referenced else "screen_px",
        names_observers=False,
        notices=(BOTH_EYES,) * binocular,
        **facts,
    )


def _rows(trials: list[_Trial]) -> Iterator[tuple[object, ...]]:
    for number, trial in enumerate((trial for trial in trials if trial.fixations), 1):
        for fixation in trial.fixations:
            time, name, box = trial.shown(fixation)
            start, duration, x, y, checksum = fixation
            yield (str(number), name, x, y, start - time, duration, checksum, *box)


def _detect(file: TextFile, log: _Log, detector: Detector) -> dict[str, object]:
    """For a file that was converted without its events. The first eye listed is the left."""
    parts, count = [], 0
    for block in file.blocks():
        words = pl.Series([block]).str.extract_all(_SAMPLE)[0].str.extract_all(r"\S+")
        columns = (words.list.get(at).cast(float, strict=False) for at in range(3))
        parts.append(pl.DataFrame(dict(zip(("start", "x", "y"), columns, strict=True))))
        check_row_count(count := count + len(words))
    if not count:
        raise UserError("It holds neither fixations (EFIX lines) nor samples.")
    trials = sorted((each for each in log.trials if each.start is not None), key=_begins)
    trials = trials or log.trials[:1]
    starts = pl.Series([_begins(trial) for trial in trials], dtype=pl.Float64)
    samples = pl.concat(parts)
    number = (starts.search_sorted(samples["start"], "right").cast(int) - 1).clip(0)
    samples = samples.with_columns(observer=pl.lit(""), trial=number)
    found, used = detector.detect(samples, ["trial"], "screen_px", log.screen)
    for at, *values in found.select("trial", *_Fixation._fields).rows():
        trials[at].fixations.append(_Fixation(*values))
    return used


def _begins(trial: _Trial) -> float:
    return trial.start or 0
