"""Finding the label files in a folder, and telling whose format each is."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

from datasets.formats.labels import coco, cvat, label_studio, labelme, voc
from datasets.formats.labels.drawings import Drawing
from datasets.formats.listing import Problem, list_files
from datasets.formats.refusals import refusing_damage
from datasets.formats.text import text_of
from msod_site.errors import UserError, printable
from msod_site.reporting import Reporter

MAX_BYTES = 2**30
SUFFIXES = (".json", ".xml", ".png", ".txt")


@dataclass
class Found:
    drawings: list[Drawing] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def sets(self) -> dict[str, list[Drawing]]:
        """What might be imported together: each format, and within it each person's work."""
        sets = defaultdict(list)
        for drawing in self.drawings:
            sets[drawing.format].append(drawing)
        for format, drawings in list(sets.items()):
            if len({drawing.author for drawing in drawings}) > 1:
                for drawing in drawings:
                    sets[f"{format}, annotator {drawing.author}"].append(drawing)
        return dict(sets)


def read_labels(path: Path, reporter: Reporter | None = None) -> Found:
    """Every drawing in a file or folder. A file with a fault is left out whole, and listed."""
    if not path.exists():
        raise UserError(f"{path}: There is no such file or folder.")
    root = path if path.is_dir() else path.parent
    names, problems = list_files(root, confined=True) if path.is_dir() else ([path.name], [])
    found = Found(problems=problems)
    folder = _Folder(root, names, alone=not path.is_dir())
    for done, name in enumerate(names):
        (reporter or Reporter()).progress(done, len(names), "Reading the labels")
        try:
            with refusing_damage("label file"), _naming_the_missing():
                drawings = folder.read(name)
        except UserError as error:
            found.problems.append(Problem(name, str(error)))
            continue
        for drawing in drawings:
            drawing.file, drawing.image = name, printable(drawing.image.strip())
        found.drawings += drawings
    if found.problems and not found.drawings:
        raise UserError(": ".join(found.problems[0]))
    if not found.drawings:
        raise UserError("There are no labels of COCO, labelme, Label Studio, CVAT or VOC in it.")
    return found


@contextmanager
def _naming_the_missing() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise UserError(f"One of its entries has no {error}.") from error


class _Folder:
    def __init__(self, root: Path, names: Iterable[str], *, alone: bool) -> None:
        self.root, self.alone = root, alone
        self.by_name = defaultdict(list)
        for name in names:
            self.by_name[PurePosixPath(name).name.lower()].append(root / name)
        self.class_names: Callable[[Path], dict[int, str]] = cache(self._class_names)

    def read(self, name: str) -> list[Drawing]:
        path = self.root / name
        suffix = path.suffix.lower()
        if suffix == ".png" and voc.is_label_image(path):
            return voc.read_voc(path, name, self.class_names(path.parent))
        if suffix not in (".json", ".xml"):
            return []
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"It is over {MAX_BYTES >> 30} GiB. Export the labels in parts.")
        text = text_of(path.read_bytes())
        return cvat.read_cvat(text) if suffix == ".xml" else self._from_json(path, json.loads(text))

    def _from_json(self, path: Path, content: Any) -> list[Drawing]:
        tasks = content if isinstance(content, list) else [content]
        if any(map(label_studio.is_task, tasks)):
            return label_studio.read_label_studio(list(filter(label_studio.is_task, tasks)))
        if isinstance(content, list) and content and "category_id" in content[0]:
            raise UserError("It is a list of COCO results, which names no image files.")
        if isinstance(content, dict) and "shapes" in content:
            return labelme.read_labelme(content, path.stem)
        if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
            return coco.read_coco(content, partial(self._segments_file, path))
        return []

    def _segments_file(self, beside: Path, name: str) -> Path:
        """COCO keeps them in a folder named after the JSON file."""
        name = PurePosixPath(name.replace("\\", "/")).name
        usual, namesakes = beside.with_suffix("") / name, self.by_name.get(name.lower(), [])
        if usual in namesakes or (self.alone and usual.is_file()):
            return usual
        if len(namesakes) != 1:
            raise UserError(f"Its segments are in {beside.stem}/{name}. Give that folder too.")
        return namesakes[0]

    def _class_names(self, folder: Path) -> dict[int, str]:
        lists = [path for name in voc.NAME_LISTS for path in self.by_name.get(name, [])]
        if folder.name == voc.CLASSES:  # It may have been given without the folder that holds it.
            lists += filter(Path.is_file, (folder.with_name(name) for name in voc.NAME_LISTS))
        near = [path for path in lists if folder.is_relative_to(path.parent)]
        return voc.read_names(max(near, key=lambda path: len(path.parts))) if near else {}
