"""What reading one capture works with, and what it comes to. Reading touches no database."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from datasets.formats.listing import Problem
from datasets.imaging.spec import SceneSpec
from datasets.importing.matching import Item
from datasets.importing.rule import Rule
from datasets.models import Alignment, CameraProfile
from msod_site.errors import UserError
from msod_site.storage import blobs


class Refused(UserError):
    """A refusal of one named file of a capture."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(reason)
        self.path = path


def stamp_of(path: Path) -> tuple[int, int]:
    """The size and time of a file, which must be readable."""
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Source:
    """The files of one import, and how to take them."""

    root: Path
    rule: Rule
    profiles: dict[str, CameraProfile]
    paired_folders: set[str]
    store: bool
    """False in a preview: nothing is written, and cubes are only sampled."""

    def original(self, item: Item, slot: str, path: str) -> dict[str, Any]:
        """Keep a file byte for byte, and describe it."""
        sha256 = item.hashes.get(path, "")
        if self.store:
            stored = blobs.put_file(self.root / path)
            if sha256 not in ("", stored) or stamp_of(self.root / path) != item.stamps[path]:
                raise Refused(path, "It changed while it was being imported. Import it again.")
            sha256 = stored
        return {"slot": slot, "name": path, "sha256": sha256, "bytes": item.stamps[path][0]}


@dataclass
class Outcome:
    """It has a `spec` if the item's pixels are new, and `labels` if its mask is."""

    item: Item
    usable: bool = True
    spec: SceneSpec | None = None
    originals: list[dict[str, Any]] = field(default_factory=list)
    fingerprints: list[str] = field(default_factory=list)
    alignment: str = Alignment.NONE
    labels: np.ndarray | None = None
    coverage: float = 0
    mask_sha256: str = ""
    mask_original: dict[str, Any] | None = None
    problems: list[Problem] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # For the preview:
    rgb: np.ndarray | None = None
    nir: np.ndarray | None = None
    held_mask: np.ndarray | None = None
    cube_group: dict[str, Any] | None = None

    def take_pixels(self, spec: SceneSpec, rgb: np.ndarray, nir: np.ndarray | None) -> None:
        known = self.item.known
        if known and (known.height, known.width) != (spec["height"], spec["width"]):
            raise UserError(
                f"It is {spec['width']}×{spec['height']}, but the sample {known} is "
                f"{known.width}×{known.height}, so masks would no longer fit. Rename the file, "
                "or undo the import that added the sample."
            )
        if known and self.item.capture.has_picture:
            self.notices.append(f"It changes the sample {known}. The old files are kept.")
        elif not known and self.item.namesakes:
            other = self.item.namesakes[0]
            self.notices.append(f"It is another picture than {other}, so it is {self.item.name}.")
        self.spec, self.rgb, self.nir = spec, rgb, nir

    @property
    def grid(self) -> SceneSpec:
        """The spec that the sample will have."""
        if self.spec is not None:
            return self.spec
        assert self.item.known is not None
        return self.item.known.revision.spec
