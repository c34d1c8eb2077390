"""Simulated trackers' exports of any size."""

from collections.abc import Iterator, Sequence
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

SCREEN = (1920, 1080)
STIMULI = tuple(f"{number:04}.png" for number in range(40))
SAMPLE_US = 3333
FIXATIONS_A_SHOWING = 18
_HEADINGS = (
    *("Recording timestamp [μs]", "Sensor", "Participant name", "Recording name"),
    *("Recording resolution width [px]", "Recording resolution height [px]"),
    *(f"Measure {number} [mm]" for number in range(70)),
    *("Presented Stimulus name", "Presented Media name"),
    *("Presented Media position X [DACS px]", "Presented Media position Y [DACS px]"),
    *("Presented Media width [px]", "Presented Media height [px]"),
    *("Eye movement type", "Gaze event duration [ms]", "Eye movement type index"),
    *("Fixation point X [DACS px]", "Fixation point Y [DACS px]"),
)


class Written(NamedTuple):
    fixations: int
    total_duration_ms: int
    observers: int


def write_pro_lab(
    path: Path,
    size: int,
    stimuli: Sequence[str] = STIMULI,
    *,
    shown: tuple[int, int] = (1440, 1080),
    encoding: str = "utf-8",
) -> Written:
    """A row for each gaze sample, to `size` bytes. Each observer sees every stimulus, centred."""
    rng = np.random.default_rng(0)
    fixations = total = observers = 0
    with path.open("w", encoding=encoding, newline="\r\n") as file:
        file.write("\t".join(_HEADINGS) + "\n")
        while file.tell() < size:
            observers += 1
            for text, duration in _events(f"P{observers:03}", stimuli, shown, rng):
                file.write(text)
                fixations, total = fixations + bool(duration), total + duration
                if file.tell() >= size:
                    break
    return Written(fixations, total, observers)


def _events(
    observer: str, stimuli: Sequence[str], shown: tuple[int, int], rng: np.random.Generator
) -> Iterator[tuple[str, int]]:
    """The rows of each event, and its duration if it is a fixation."""
    corner = (np.array(SCREEN) - shown) // 2
    measures = "\t".join(f"{value:.3f}".replace(".", ",") for value in rng.random(70) * 20)
    who = f"Eye Tracker\t{observer}\tRecording {observer}\t{SCREEN[0]}\t{SCREEN[1]}\t{measures}"
    clock, indices = count(0, SAMPLE_US), count(1)
    for name in stimuli:
        media = "\t".join(map(str, (Path(name).stem, name, *corner, *shown)))
        for _ in range(FIXATIONS_A_SHOWING):
            index, samples = next(indices), int(rng.integers(40, 140))
            duration = round(samples * SAMPLE_US / 1000)
            x, y = (corner + rng.beta(4, 4, 2) * shown).astype(int)
            fixation = f"{who}\t{media}\tFixation\t{duration}\t{index}\t{x}\t{y}\n"
            yield "".join(f"{next(clock)}\t{fixation}" for _ in range(samples)), duration
            saccade = f"{who}\t{media}\tSaccade\t30\t{index}\t\t\n"
            yield "".join(f"{next(clock)}\t{saccade}" for _ in range(9)), 0


def write_raw_samples(path: Path, minutes: float) -> None:
    """Tobii's SDK at 300 Hz: noisy fixations, with a blink after every tenth."""
    rng, samples = np.random.default_rng(0), round(minutes * 60e6 / SAMPLE_US)
    lengths = rng.integers(40, 140, samples // 40 + 1)
    gaze = rng.beta(4, 4, (len(lengths), 2)).repeat(lengths, 0)[:samples]
    gaze += rng.normal(0, 0.003, gaze.shape)
    for end in lengths.cumsum()[9::10]:
        gaze[end : end + rng.integers(10, 50)] = -1
    rows = np.column_stack([np.arange(samples) * SAMPLE_US, gaze])
    np.savetxt(path, rows, "%d\t%.4f\t%.4f", header="Time\tLGazePos2dx\tLGazePos2dy", comments="")


def write_study(
    path: Path, observers: Sequence[str], stimuli: Sequence[str], shape: tuple[int, int]
) -> None:
    """A plain table of fixations, in pixels of images of this height and width."""
    rng, lines = np.random.default_rng(0), ["observer,image,x,y,duration_ms\n"]
    for observer, name in product(observers, stimuli):
        points = (rng.beta(4, 4, (FIXATIONS_A_SHOWING, 2)) * shape[::-1]).tolist()
        looks = zip(points, rng.integers(120, 450, FIXATIONS_A_SHOWING).tolist(), strict=True)
        lines += [f"{observer},{name}.png,{x:.1f},{y:.1f},{ms}\n" for (x, y), ms in looks]
    path.write_text("".join(lines))
