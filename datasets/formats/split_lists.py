"""Published splits: a text file per subset with a sample on each line, or a table of them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from datasets.formats.refusals import naming
from datasets.formats.roles import Roles
from datasets.formats.table_rows import Line, text_lines, tidy
from datasets.formats.text import text_of
from datasets.names import fold, unpadded
from msod_site.errors import UserError

SUBSETS = ("train", "val", "test")
TABLES = (".csv", ".tsv")
SUFFIXES = (".txt", ".lst", ".list", *TABLES)
MAX_LIST_BYTES = 64 * 2**20
_WORDS = {"train": "train(ing)?", "val": "val(id|idation)?|dev", "test": "test(ing)?"}
# Headings, without spaces or marks. The first of these that a table has names its samples.
_NAME_HEADINGS = (
    *("name", "samplename", "sample", "filename", "imagename", "imagefile", "imagepath", "image"),
    *("images", "img", "rgb", "rgbpath", "file", "filepath", "path", "imageid", "sampleid", "id"),
)
_SUBSET_HEADINGS = ("subset", "split", "set", "partition")
_UNNAMED_COLUMN = (["", "0"], ["", "x"], ["", "V1"])  # As pandas and R head it, after row numbers.
_COUNTED = re.compile(r'"?(\d+)("?[,;\s]+)(.+)')
_FILE = re.compile(r"\.[a-z]{3,4}\b", re.IGNORECASE)


@lru_cache
def subset_of(text: str) -> str | None:
    """What text such as `valid` or `MSRA-B_train` says, if it says one thing."""
    words = re.findall("[a-z]+", text.lower())
    said = [name for name in SUBSETS if any(re.fullmatch(_WORDS[name], word) for word in words)]
    return said[0] if len(said) == 1 else None


def list_files(paths: Iterable[Path]) -> dict[str, bytes]:
    """These files, and the lists in these folders, by path."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = sorted(one for one in path.glob("[!.]*") if one.suffix.lower() in SUFFIXES)
        if not (lists := [one for one in inside if subset_of(one.stem)]):
            raise UserError(f"{path} holds no list such as train.txt, val.txt or test.txt.")
        files += lists
    for path in files:
        check_size(str(path), path.stat().st_size)
    return {str(path): path.read_bytes() for path in files}


def check_size(file_name: str, size: int) -> None:
    if size > MAX_LIST_BYTES:
        raise UserError(f"{file_name}: A list may take at most {MAX_LIST_BYTES >> 20} MiB.")


def read_lists(
    files: Mapping[str, bytes], samples: Iterable[tuple[str, str, str]]
) -> dict[str, str]:
    """The subset of each listed sample by name, given each sample's name, folder and folded stem.

    A line may have folders, an extension and a role, and a mask's path after the image's. Since a
    published split is taken exactly or not at all, every line must name one sample.
    """
    index, members = _Index(samples), dict[str, str]()
    for file_name, data in files.items():
        with naming(file_name):
            if Path(file_name).suffix.lower() in (".xlsx", ".xls", ".ods"):
                raise UserError("A workbook can't be a list. Save its sheet as CSV.")
            for name, subset in _listed(_rows(Path(file_name), text_of(data), index), index):
                if members.setdefault(name, subset) != subset:
                    raise UserError(f"{name} is also listed for {members[name]}. Keep it in one.")
    if not members:
        raise UserError("The lists name no sample.")
    return members


class _Row(NamedTuple):
    number: int
    text: str
    subset: str


def _rows(file: Path, text: str, index: "_Index") -> Iterator[_Row]:
    table = text_lines(text, _is_header) if file.suffix.lower() in TABLES else []
    header, *rows = table or [Line(0, [])]
    stated, subset = _column(header, _SUBSET_HEADINGS), subset_of(file.stem)
    if stated is None and subset is None:
        raise UserError(
            "Its name must say one of train, val and test, as train.txt does. Or give a CSV table "
            "with the columns name and subset."
        )
    lines = [line.strip().strip("\ufeff\u200b\x1a") for line in text.splitlines()]
    # A sample or a class may be called "image" or "rgb". No header comes after a sample.
    if subset and stated is None and (not table or any(map(index.find, lines[: header.number]))):
        yield from (
            _Row(at, line, subset) for at, line in enumerate(lines, 1) if line.strip(',;" ')
        )
        return
    named = _name_column(header)
    for row in rows:
        cells: dict[int | None, str] = dict(enumerate(row.cells))
        said = subset if stated is None else subset_of(cells.get(stated, ""))
        if said is None:
            raise UserError(f"Line {row.number} must give its subset as train, val or test.")
        yield _Row(row.number, cells.get(named, ""), said)


def _is_header(line: Line) -> bool:
    return _name_column(line) is not None


def _name_column(line: Line) -> int | None:
    unnamed = line.number <= 1 and line.cells in _UNNAMED_COLUMN
    return 1 if unnamed else _column(line, _NAME_HEADINGS)


def _column(header: Line, wanted: Sequence[str]) -> int | None:
    headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in header.cells]
    return next((headings.index(one) for one in wanted if one in headings), None)


def _listed(rows: Iterable[_Row], index: "_Index") -> Iterator[tuple[str, str]]:
    unknown = []
    for number, line, subset in rows:
        found = index.find(line)
        if len(found) > 1:
            names = ", ".join(sorted(found)[:4])
            raise UserError(
                f'Line {number}, "{line[:80]}", could be any of {names}. Name one on each line, '
                'or give a CSV table with the heading "name" over their column.'
            )
        if not found and not line.startswith("#"):
            unknown.append(f'line {number}, "{line[:80]}"')
        yield from ((name, subset) for name in found)
    if unknown:
        raise UserError(
            f"Lines that name no sample of this dataset: {len(unknown):,}, such as "
            f"{'; '.join(unknown[:3])}. Import or restore those samples, or remove the lines."
        )


def _first_fields(line: str) -> Iterator[str]:
    yield re.split("[,;\t]", line)[0]
    word, _, rest = line.partition(" ")
    if file := re.match(r".*?\.[a-z]{3,4}(?= )", line, re.IGNORECASE):
        yield file[0]
    elif not _FILE.search(rest) or posixpath.basename(word) in rest:
        yield word  # "pond 2.png" is never "pond".


class _Index:
    def __init__(self, samples: Iterable[tuple[str, str, str]]) -> None:
        self._roles = Roles("", [], {})
        self._folders: dict[str, dict[str, str]] = defaultdict(dict)
        self._numbered: dict[str, set[str]] = defaultdict(set)
        for name, folder, stem in samples:
            for key in (fold(name), stem, fold(tidy(name))):
                self._folders[key][name] = fold(f"/{folder}")
            if stem.isdecimal():
                self._numbered[unpadded(stem)].add(name)

    def find(self, line: str) -> list[str]:
        """A name may hold spaces and commas, so the whole line is tried before any part of it."""
        if re.fullmatch(r"\d\.\d{7,}e\+0[0-7]", line):  # As NumPy and MATLAB save a number.
            line = str(float(line))
        if whole := self._named(line) or list(self._numbered.get(unpadded(line), ())):
            return whole
        if not (counted := _COUNTED.fullmatch(line)):
            return self._in_fields(line)
        # The number is a sample's name, or else it only counts the rows.
        number, gap, rest = counted.groups()
        first, later = self._named(number), self._named(rest) or self._in_fields(rest)
        if not _FILE.search(rest):
            return list({*first, *later}) if first or not rest.strip('"').isdecimal() else []
        if gap == " ":  # "3 pond.png" is never "pond".
            return self._in_fields(line)
        is_its_mask = re.search(rf"(?<![^/\\]){number}\D", rest)
        return first if is_its_mask and (not later or {*first} & {*later}) else later

    def _in_fields(self, line: str) -> list[str]:
        """By the first field. Later ones may give a mask or a class, but no other sample."""
        for field in _first_fields(line):
            if found := self._named(field):
                rest = re.split(r"[,;\t]|(?<=\.\w{3}) |(?<=\.\w{4}) ", line[len(field) :].strip())
                parts = {part for one in rest if one for part in _first_fields(one)}
                later = (self._named(one) for one in parts if not one.strip(' "').isdecimal())
                others = [name for names in later if not {*names} & {*found} for name in names]
                return list({*found, *others})
        return []

    def _named(self, field: str) -> list[str]:
        folder, file = posixpath.split(field.strip(" \"'").replace("\\", "/"))
        bare = re.sub(r"\.[a-z]\w{1,4}$", "", file, flags=re.IGNORECASE)
        placed = self._roles.place(folder, bare)
        # In "a.jpg gt/a.png" the last slash is the mask's, and says nothing of the image.
        if re.search(r"\.[a-z]{3,4}\"?[ ,;\t]", folder, re.IGNORECASE):
            return []
        for stem, within in ((file, folder), (bare, folder), (placed.stem, placed.folder)):
            if namesakes := self._folders.get(fold(stem)):
                said = [fold(f"/{one}") for one in (within, placed.folder) if one]
                there = [name for name, own in namesakes.items() if own.endswith(tuple(said))]
                exact = [name for name in namesakes if fold(name) == fold(stem)]
                return there or exact or list(namesakes)
        return []
