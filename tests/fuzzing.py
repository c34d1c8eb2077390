"""Damaged input for our parsers. Each must give a result or a `UserError`, and stay within caps.

`python -m tests.fuzzing [SECONDS] [SEED]` mutates sound files for that much CPU time, and keeps
any that fails. tests/test_parsers.py runs a few mutations of each on every test run.
"""

import gzip
import io
import json
import re
import resource
import signal
import sys
import tarfile
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from annotation.editor import runs
from annotation.gaze.reading import read_recording, table_preview
from datasets.formats import archives
from datasets.formats.labels.reading import read_labels
from datasets.formats.refusals import naming
from msod_site.errors import UserError
from msod_site.reporting import Reporter
from tests.annotation.gaze.reading import exports
from tests.datasets.formats.labels import writers

CPU_SECONDS = 10
MEMORY_BYTES = 256 * 2**20
TOKENS = [
    *(b"", b"0", b"-1", b"1e308", b"4294967296", b"9" * 30, b"0.5", b"1,234", b"NaN", b"Infinity"),
    *(b"null", b"true", b"[]", b"{}", b'""', b'"', b"\t", b",", b";", b"\n", b"\0", b"\xff", b".."),
]


class OverTime(BaseException):
    """Not an Exception, which a parser would turn into a refusal."""


@contextmanager
def capped():
    def stop(*_):
        raise OverTime

    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
            sys.platform == "darwin" or 1024
        )

    before, handler = peak(), signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        assert peak() - before < MEMORY_BYTES


def mutated(data, random):
    for _ in range(random.choice([1, 1, 2, 4])):
        words = [found.span() for found in re.finditer(rb"[\w.-]+", data)] or [(0, 0)]
        start, end = random.choice(words)
        at, other = random.randint(0, len(data)), random.choice(words)
        lines = data.splitlines(keepends=True) or [b""]
        line = random.randrange(len(lines))
        data = random.choice(
            [
                data[:start] + random.choice(TOKENS) + data[end:],
                data[:start] + random.choice(TOKENS) + data[end:],
                data[:start] + data[slice(*other)] + data[end:],
                data[:at] + random.randbytes(1) + data[at + 1 :],
                data[:at] + random.choice([b"\xff\xff\xff\x7f", bytes(4)]) + data[at + 4 :],
                b"".join(lines[:line] + random.choice([[], [lines[line]] * 2]) + lines[line + 1 :]),
                data[:at],
            ]
        )
    return data


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return file.getvalue().rstrip(b"\0") + bytes(1536)


def _tracker_seeds():
    exports.write_osie(matlab := io.BytesIO())
    exports.write_workbook(workbook := io.BytesIO(), exports.PRO_LAB)
    return [
        *(("a.txt", text.encode()) for text in exports.BY_FORMAT.values()),
        ("a.txt", exports.PRO_LAB.encode("utf-16")),
        ("a.txt", b"Time\tLGazePos2dx\tLGazePos2dy\n0\t0.5\t0.5\n10\t0.5\t0.4\n20\t-1\t-1\n"),
        ("a.asc.gz", gzip.compress(exports.ASC.encode(), mtime=0)),
        ("a.mat", b"MATLAB 5.0".ljust(116) + matlab.getvalue()[116:]),
        ("a.xlsx", workbook.getvalue()),
    ]


def _read_tracker(path):
    try:
        found = read_recording(path, head_worn=True)
    except UserError:
        table_preview(path)
        raise
    assert len(found.observer) == len(found.media_box) == len(found.y) == len(found) > 0
    assert np.isfinite(found.start_ms).all() and (found.duration_ms >= 0).all()
    assert not np.isinf([found.x, found.y]).any()


def _label_seeds():
    mask = np.tri(48, 64, -44, np.uint8)
    polygon = json.loads(writers.coco({"a.png": {"cat": mask}}))
    polygon["annotations"][0]["segmentation"] = [np.ravel(writers.SQUARE).tolist()]
    turned = {"x": 9, "y": 9, "radiusX": 5, "radiusY": 4, "rotation": 30}
    kinds = ("polygon", "rectangle", "circle", "line")
    drawn = [{"label": "a", "points": writers.SQUARE[:2], "shape_type": kind} for kind in kinds]
    texts = [
        writers.coco({"a.png": {"cat": mask}}),
        json.dumps(polygon),
        writers.label_studio({"rle": writers.brush(mask), "brushlabels": ["cat"]}, turned),
        writers.labelme(*drawn),
    ]
    shapes = '<mask label="a" rle="1,2,3" left="1" top="2" width="3" height="2"/>'
    shapes += '<polygon label="a" points="1,2;9,2;9,9"/><box xtl="1" ytl="1" xbr="5" ybr="5"/>'
    return [
        *(("a.json", text.encode()) for text in texts),
        ("a.xml", writers.cvat(shapes).encode()),
        ("a.png", writers.palette_png(mask)),
    ]


def _read_labels(path):
    for drawing in read_labels(path).drawings:
        if drawing.height * drawing.width <= 10**6:  # An import draws only at a sample's size.
            with naming(path.name):
                labels = drawing.labels({region.label for region in drawing.regions})
            assert labels.shape == (drawing.height, drawing.width)


def _archive_seeds():
    members = {"rgb/a.png": b"first" * 9, "b" * 120: b"second"}
    tar = tarred(members)
    return [("a.zip", zipped(members)), ("a.tar", tar), ("a.tgz", gzip.compress(tar, mtime=0))]


def _unpack(path):
    try:
        archives.unpack(path, path.with_name("out"), Reporter())
    finally:
        assert set(path.parent.iterdir()) <= {path, path.with_name("out")}


def _read_runs(path):
    try:
        sent = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError("Not JSON.") from error
    assert runs.decode(runs.check(sent, 3, 4), 3, 4).shape == (3, 4)


TARGETS = {
    "trackers": (cache(_tracker_seeds), _read_tracker),
    "labels": (cache(_label_seeds), _read_labels),
    "archives": (cache(_archive_seeds), _unpack),
    "mask transport": (lambda: [("a.json", b"[0, 5, 255, 1, 3, 6]")], _read_runs),
}


def sample(target, random):
    name, data = random.choice(TARGETS[target][0]())
    return name, mutated(data, random)


def attempt(target, name, data):
    """The refusal, or "" for a result. Anything else is raised."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        try:
            with capped():
                TARGETS[target][1](Path(folder, name))
        except UserError as error:
            return str(error)
    return ""


def main(seconds=120.0, seed=0):
    random, kept = Random(seed), Path(tempfile.mkdtemp(prefix="msod-fuzzing-"))
    faults = set()
    for target, share in zip(TARGETS, (0.6, 0.25, 0.13, 0.02), strict=True):
        counts, end = Counter(), time.process_time() + seconds * share
        while time.process_time() < end:
            name, data = sample(target, random)
            (kept / "latest").write_bytes(data)  # In case a library ends the process.
            try:
                counts["refused" if attempt(target, name, data) else "read"] += 1
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                counts["FAILED"] += 1
                frames = traceback.extract_tb(error.__traceback__)
                place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
                if (fault := (place.filename, place.lineno)) not in faults:
                    faults.add(fault)
                    (path := kept / f"{len(faults)}-{name}").write_bytes(data)
                    print(f"{path}: {error!r:.200} at {place.filename}:{place.lineno}", flush=True)
        print(f"{target}: {dict(counts)}", flush=True)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
