"""Whatever our parsers are given, they answer or refuse, within caps on time and memory."""

import gzip
import io
import json
import struct
import tarfile
import zlib
from contextlib import suppress
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from annotation.editor import inputs
from annotation.editor import runs as transport
from datasets.formats.labels import runs
from datasets.formats.labels.drawings import Drawing, Region
from msod_site.errors import UserError
from tests import fuzzing
from tests.annotation.gaze.reading import exports
from tests.datasets.formats.labels import writers

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
shapes = array_shapes(min_dims=2, max_dims=2, max_side=40)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=6,
)


@seeded
@given(arrays(np.uint8, shapes))
def test_a_mask_survives_the_trip_to_the_browser(labels):
    sent = json.loads(json.dumps(transport.encode(labels)))
    received = transport.decode(transport.check(sent, *labels.shape), *labels.shape)
    assert np.array_equal(received, labels)


@seeded
@given(values)
def test_whatever_the_editor_sends_is_usable_or_refused(value):
    sent = inputs.body(SimpleNamespace(body=json.dumps({"value": value})))["value"]
    with suppress(UserError):
        assert transport.decode(transport.check(sent, 2, 2), 2, 2).shape == (2, 2)
    with suppress(UserError):
        assert b"\0" not in inputs.text(sent, "A note", 3).encode()
    with suppress(UserError):
        assert 0 <= inputs.number(sent, "A time", 0, 9) <= 9
    with suppress(UserError):
        assert 0 <= inputs.parameter(SimpleNamespace(GET={"x": str(sent)}), "x", 0, 9) <= 9


@seeded
@given(arrays(bool, shapes))
def test_each_tools_run_lengths_give_the_mask_back(mask):
    height, width = mask.shape
    by_columns = runs.checked(runs.from_coco_text(writers.coco_text(mask)), height, width)
    by_rows = runs.checked(writers.run_lengths(mask.ravel()), height, width)
    for patch in (
        runs.down_columns(by_columns, height),
        runs.along_rows(by_rows, width),
        runs.from_brush(writers.brush(mask), height, width),
    ):
        drawing = Drawing("", "", height, width, [Region("a", lambda patch=patch: patch)])
        assert np.array_equal(drawing.labels({"a"}), mask)


@seeded
@given(st.text(st.characters(min_codepoint=40, max_codepoint=120)), st.binary(max_size=40))
def test_any_run_lengths_fit_their_image_or_are_refused(text, data):
    with suppress(UserError):
        assert runs.checked(runs.from_coco_text(text), 2, 3).sum() == 6
    with suppress(UserError):
        assert runs.from_brush([0, 0, 0, 24, *data], 2, 3).pixels.shape == (2, 3)


@pytest.mark.parametrize("target", fuzzing.TARGETS)
@seeded
@given(seed=st.integers(0, 2**32))
def test_a_damaged_file_is_read_or_refused_with_its_name(target, seed):
    name, data = fuzzing.sample(target, Random(seed))
    refusal = fuzzing.attempt(target, name, data)
    assert not refusal or name in refusal or "no labels" in refusal or target == "mask transport"


@seeded
@given(st.lists(st.text("ab./\\", min_size=1, max_size=5), max_size=4))
def test_any_names_in_an_archive_stay_in_its_folder_or_are_refused(names):
    members = dict.fromkeys(names, b"data")
    for name, data in (("a.zip", fuzzing.zipped(members)), ("a.tar", fuzzing.tarred(members))):
        refusal = fuzzing.attempt("archives", name, data)
        assert not refusal or refusal.startswith(name)


def gzip_bomb(start, filler):
    return gzip.compress(start) + gzip.compress(filler * (2**20 // len(filler))) * 4096


def tar_header(size, kind=tarfile.REGTYPE):
    header = tarfile.TarInfo("a")
    header.size, header.type = size, kind
    return header.tobuf(tarfile.GNU_FORMAT)


def zip_that_declares(size):
    data = bytearray(fuzzing.zipped({"a": b"data"}))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, size)
    return data


def workbook_with_a_far_cell():
    book = exports.write_workbook(io.BytesIO(), exports.PRO_LAB)
    book.active["XFD1048576"] = 1
    book.save(file := io.BytesIO())
    return file.getvalue()


def matlab(*elements):
    return b"MATLAB 5.0".ljust(124) + b"\0\1IM" + b"".join(elements)


def matlab_with(at, value):
    exports.write_osie(file := io.BytesIO())
    struct.pack_into("<I", data := bytearray(file.getvalue()), at, value)
    return data


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data


HUGE = {
    "a tar of zeros": ("archives", "a.tgz", lambda: gzip_bomb(tar_header(2**32), b"\0")),
    "a tar's long name": ("archives", "a.tgz", lambda: gzip_bomb(tar_header(2**32, b"L"), b"a")),
    "a tar's negative size": ("archives", "a.tar", lambda: tar_header(0) + tar_header(-512)),
    "a zip": ("archives", "a.zip", lambda: zip_that_declares(2**32 - 2)),
    "a file that is a folder": ("archives", "a.zip", lambda: fuzzing.zipped({"a": "", "a/b": ""})),
    "an ASC of one line": ("trackers", "a.gz", lambda: gzip_bomb(exports.ASC.encode(), b"0")),
    "an ASC of samples": (
        "trackers",
        "a.gz",
        lambda: gzip_bomb(exports.ASC.encode(), b"0" * 99 + b"\n"),
    ),
    "a workbook": ("trackers", "a.xlsx", workbook_with_a_far_cell),
    "a MATLAB variable": (
        "trackers",
        "a.mat",
        lambda: matlab(element(15, zlib.compress(struct.pack("<II", 14, 2**32 - 8)))),
    ),
    "a MATLAB cell array": ("trackers", "a.mat", lambda: matlab_with(160, 2**27)),
    "a MATLAB type that SciPy crashes on": ("trackers", "a.mat", lambda: matlab_with(328, 99)),
    "a brush": ("labels", "a.json", lambda: writers.label_studio({"rle": [255] * 20}).encode()),
    "a polygon": (
        "labels",
        "a.xml",
        lambda: writers.cvat('<polygon points="0,0;1e9,0;0,1e9"/>').encode(),
    ),
}


@pytest.mark.parametrize("what", HUGE)
def test_what_would_fill_the_memory_or_the_disk_or_crash_is_refused(what):
    target, name, content = HUGE[what]
    assert fuzzing.attempt(target, name, content())
