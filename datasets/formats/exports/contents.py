"""What an export is made from, and what it is made of."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from datasets.imaging.spec import SceneSpec, canonical_hash
from msod_site.errors import UserError

FORMAT = 1
MANIFEST = "manifest.json"
FORMATS = {"folders": "folders", "rgbn-sod": "RGBN-SOD", "coco": "COCO", "archive": "archive"}
CUBE_FORMATS = {"envi": "ENVI", "tiff": "TIFF"}
PARTS = {
    "images": "Images and cubes",
    "fixations": "Fixations and density maps",
    "soft-maps": "Soft maps of merged masks",
    "objects": "Object labels",
    "raters": "Each rater's mask",
}
USUAL_PARTS = ("images", "fixations")


def record(
    name: str,
    subset: str,
    spec: SceneSpec,
    mask_sha256: str | None,
    tags: dict[str, str],
    gaze: tuple[str, float] | None = None,
) -> dict[str, Any]:
    """One sample's line. It has no database id, so another installation gets the same hash.

    `gaze` is the hash that its fixations were frozen with, and their sigma.
    """
    spec = _portable(spec) if "alignment" in spec or "cube" in spec else spec
    line = {"name": name, "subset": subset, **spec, "ground_truth": mask_sha256, "tags": tags}
    if gaze:
        line["fixations"] = {"sha256": gaze[0], "sigma": gaze[1]}
    return line


def _portable(value: Any) -> Any:
    """PostgreSQL's JSON drops the sign of -0.0, and returns a float such as -3.4e38 as an int."""
    if isinstance(value, dict):
        return {key: _portable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_portable(inner) for inner in value]
    if isinstance(value, float) or (isinstance(value, int) and abs(value) >= 10**16):
        return value + 0.0
    return value


def version_hash(records: Iterable[dict[str, Any]]) -> str:
    return canonical_hash({"format": FORMAT, "samples": sorted(records, key=lambda r: r["name"])})


class Options(NamedTuple):
    format: str
    cubes: str
    parts: list[str]


def export_options(
    format: str = "folders", cubes: str = "envi", parts: Iterable[str] = USUAL_PARTS
) -> Options:
    """Checked, and in one form for all the ways of asking for the same files."""
    parts = set(parts)
    for given, known in (({format}, FORMATS), ({cubes}, CUBE_FORMATS), (parts, PARTS)):
        if wrong := given - known.keys():
            raise UserError(f'An export has no "{wrong.pop()}". Choose from {", ".join(known)}.')
    if format == "archive":  # It holds everything, as it is stored.
        return Options(format, "envi", list(PARTS))
    return Options(format, cubes, [part for part in PARTS if part in parts])


@dataclass(frozen=True)
class Gaze:
    frozen_sha256: str
    sha256: str
    """Differs once an observer has been purged."""
    sigma: float


@dataclass(frozen=True)
class FrozenSample:
    name: str
    subset: str
    spec: SceneSpec
    tags: dict[str, str]
    originals: list[dict[str, Any]]
    mask: str | None = None
    method: str = ""
    soft_map: str = ""
    mask_original: dict[str, Any] | None = None
    raters: dict[str, str] = field(default_factory=dict)
    """The masks that the ground truth was made from, by pseudonym."""
    gaze: Gaze | None = None

    def record(self) -> dict[str, Any]:
        gaze = (self.gaze.frozen_sha256, self.gaze.sigma) if self.gaze else None
        return record(self.name, self.subset, self.spec, self.mask, self.tags, gaze)


class Store(NamedTuple):
    """Two ways to a stored file, by its hash."""

    path: Callable[[str], Path]
    read: Callable[[str], bytes]


class File(NamedTuple):
    """One file of an export. A large one stays on disk."""

    path: str
    content: bytes | Path
    sha256: str
    temporary: bool = False

    @classmethod
    def of(cls, path: str, content: bytes | str) -> Self:
        data = content.encode() if isinstance(content, str) else content
        return cls(path, data, hashlib.sha256(data).hexdigest())

    @classmethod
    def of_json(cls, path: str, value: object, indent: int | None = 1) -> Self:
        return cls.of(path, json.dumps(value, indent=indent, sort_keys=True) + "\n")


@dataclass
class Written:
    """What is remembered of a sample once its files are out."""

    sample: FrozenSample
    roles: dict[str, str] = field(default_factory=dict)
    """Paths by what they hold: "rgb", "gt", "rater-1" and so on."""
    paths: list[str] = field(default_factory=list)
    agreement: float | None = None
    coverage: float | None = None
    objects: list[dict[str, Any]] = field(default_factory=list)
    """As COCO describes them."""
