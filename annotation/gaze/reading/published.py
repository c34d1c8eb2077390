"""Fixations as public datasets give them: OSIE's MATLAB file and COCO-Search18's JSON."""

import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from annotation.gaze.reading.frames import check_row_count, to_recording
from annotation.gaze.reading.matlab import MAX_BYTES, plain_variables
from annotation.gaze.reading.recording import Recording
from datasets.formats.refusals import refusing_damage
from msod_site.errors import UserError

_Scanpath = tuple[str, str, str, Any, Any, Any]  # observer, stimulus, trial, x, y, duration
_OSIE = "fixations{i}.img and .subjects{j}.fix_x, .fix_y and .fix_duration"


def read_matlab(path: Path) -> Recording:
    import scipy.io

    with refusing_damage("MATLAB file"):
        _check_bytes(path.stat().st_size)
        plain = io.BytesIO(plain_variables(path.read_bytes()))
        variables = scipy.io.loadmat(plain, squeeze_me=True)
        images = [
            image
            for value in variables.values()
            for image in _structs(value)
            if {"img", "subjects"} <= set(image.dtype.names or ())
        ]
        if not images:
            raise UserError(f"It holds no fixations in OSIE's form: {_OSIE}.")
        frame = _frame(
            (str(number), str(image["img"]), "", *_measures(subject))
            for image in images
            for number, cell in enumerate(np.ravel(image["subjects"]), 1)
            for subject in _structs(cell)
        )
    return to_recording(frame, "nus-fixations-mat", space="media_px", corner=0.5)


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"It takes {size >> 20:,} MiB; the limit is {MAX_BYTES >> 20}.")


def _structs(value: Any) -> Iterator[np.void]:
    """The structs in a struct array, or in a cell array of them."""
    for item in np.ravel(value) if isinstance(value, np.ndarray | np.void) else ():
        if isinstance(item, np.void) and item.dtype.names:
            yield item
        elif isinstance(item, np.ndarray) and item.dtype.names:
            yield from item.ravel()


def _measures(subject: np.void) -> tuple[Any, Any, Any]:
    if not {"fix_x", "fix_y", "fix_duration"} <= set(subject.dtype.names or ()):
        raise UserError(f"Its fixations are not in OSIE's form: {_OSIE}.")
    return subject["fix_x"], subject["fix_y"], subject["fix_duration"]


def read_json(path: Path) -> Recording:
    _check_bytes(path.stat().st_size)
    with refusing_damage("JSON file"):
        trials = json.loads(path.read_bytes())
        keys = {"subject", "name", "X", "Y", "T"}
        if not isinstance(trials, list) or not all(keys <= set(trial) for trial in trials):
            raise UserError("It is not a list of scanpaths with subject, name, X, Y and T.")
        frame = _frame(map(_search_trial, trials))
    return to_recording(frame, "coco-search18-json", space="screen_px", screen=(1680, 1050))


def _search_trial(trial: dict[str, Any]) -> _Scanpath:
    names = str(trial["subject"]), str(trial["name"]), str(trial.get("task", ""))
    return (*names, trial["X"], trial["Y"], trial["T"][: len(trial["X"])])


def _frame(scanpaths: Iterable[_Scanpath]) -> pl.DataFrame:
    names, values = [], [np.empty((3, 0))]
    for observer, stimulus, trial, *measures in scanpaths:
        arrays = [np.ravel(np.asarray(measure, float)) for measure in measures]
        if len({len(array) for array in arrays}) > 1:
            raise UserError(f"{stimulus}, observer {observer}: x, y and duration differ in length.")
        names.append((observer, stimulus, trial))
        values.append(np.array(arrays))
    counts = [array.shape[1] for array in values[1:]]
    check_row_count(sum(counts))
    texts = dict.fromkeys(("observer", "stimulus", "trial"), pl.String)
    frame = pl.DataFrame(names, texts, orient="row")[np.repeat(np.arange(len(names)), counts)]
    return frame.with_columns(
        map(pl.Series, ("x", "y", "duration"), np.hstack(values), strict=True)
    )
