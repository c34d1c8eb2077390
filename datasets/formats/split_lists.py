"""Published splits: a text file per subset, with a sample on each line."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from datasets.formats.decoding import naming
from datasets.formats.roles import Roles
from datasets.formats.text import encoding_of
from datasets.names import fold
from msod_site.errors import UserError

SUBSETS = ("train", "val", "test")
SUFFIXES = (".txt", ".lst", ".list", ".csv")
MAX_LIST_BYTES = 64 * 2**20
_WORDS = {"train": "train(ing)?", "val": "val(id|idation)?|dev", "test": "test(ing)?"}


def subset_of(file_name: str) -> str | None:
    """What a name such as `valid.txt` or `MSRA-B_train.lst` says, if it says one thing."""
    words = re.findall("[a-z]+", Path(file_name).stem.lower())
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
        if not (lists := [one for one in inside if subset_of(one.name)]):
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
            subset = subset_of(file_name)
            if subset is None:
                raise UserError("Its name must say one of train, val and test, as train.txt does.")
            for name in _listed(_text(data), index):
                if members.setdefault(name, subset) != subset:
                    raise UserError(f"{name} is also listed for {members[name]}. Keep it in one.")
    if not members:
        raise UserError("The lists name no sample.")
    return members


def _text(data: bytes) -> str:
    if not (encoding := encoding_of(data)):
        raise UserError("It is not text in a known encoding. Save it as UTF-8.")
    return data.decode(encoding)


def _listed(text: str, index: "_Index") -> Iterator[str]:
    unknown = []
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.strip().strip("\ufeff\u200b\x1a")
        if not line.strip(',;" '):
            continue
        found = index.find(line)
        if len(found) > 1:
            names = ", ".join(sorted(found)[:4])
            raise UserError(f'Line {number}, "{line[:80]}", could be any of {names}. Name one.')
        if not found and not line.startswith("#"):
            unknown.append(f'line {number}, "{line[:80]}"')
        yield from found
    if unknown:
        raise UserError(
            f"Lines that name no sample of this dataset: {len(unknown):,}, such as "
            f"{'; '.join(unknown[:3])}. Import or restore those samples, or remove the lines."
        )


class _Index:
    def __init__(self, samples: Iterable[tuple[str, str, str]]) -> None:
        self._roles = Roles("", [], {})
        self._folders: dict[str, dict[str, str]] = defaultdict(dict)
        for name, folder, stem in samples:
            for key in (fold(name), stem):
                self._folders[key][name] = fold(f"/{folder}")

    def find(self, line: str) -> list[str]:
        """A name may hold spaces and commas, so the whole line is tried before its first field."""
        for field in (line, re.split("[,;]", line)[0], line.split()[0]):
            folder, file = posixpath.split(field.strip(" \"'").replace("\\", "/"))
            bare = re.sub(r"\.[a-z]\w{1,4}$", "", file, flags=re.IGNORECASE)
            placed = self._roles.place(folder, bare)
            # In "a.jpg gt/a.png" the last slash is the mask's, and says nothing of the image.
            if re.search(r"\.[a-z]{3,4}[ ,;]", folder, re.IGNORECASE):
                continue
            for stem, within in ((file, folder), (bare, folder), (placed.stem, placed.folder)):
                if namesakes := self._folders.get(fold(stem)):
                    said = [fold(f"/{one}") for one in (within, placed.folder) if one]
                    there = [name for name, own in namesakes.items() if own.endswith(tuple(said))]
                    exact = [name for name in namesakes if fold(name) == fold(stem)]
                    return there or exact or list(namesakes)
        return []
