"""Which stored files the database names.

Any SHA-256 in any text or JSON column keeps its file, so a new model needs no entry here. A file
counts as missing only where a column is known to name one. The exception is a job's params, which
name uploads: they stop counting some time after the job has ended.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.db.models import CharField, JSONField, Model, TextField
from django.db.models.functions import Cast, Length
from django.db.models.lookups import GreaterThanOrEqual
from django.utils import timezone

from msod_site.jobs.models import Job
from msod_site.recovery import tables
from msod_site.storage import blobs, files
from msod_site.storage.disk import Stored

FOLDERS = ("blobs/", "checkpoints/")
SHA256 = re.compile(r"(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])")
WHOLE_VALUE = re.compile(r'(?<![^"])[0-9a-f]{64}(?![^"])')
"""A column's or a JSON string's. A picture that is merely called by a hash needs no such file."""
NAME = re.compile(r"(blobs/[0-9a-f]{2}/|checkpoints/\d+-\d+-)[0-9a-f]{64}")
ALSO_NAME_FILES = {
    "Revision.spec",
    "Revision.originals",
    "GroundTruth.original",
    "GroundTruth.soft_map",
}
"""Besides the columns called `sha256` or `*_sha256`."""
NAME_NO_FILE = {"FixationSet.frozen_sha256"}
"""It outlives a purge, and must not keep what was purged."""
UPLOADS_KEPT = timedelta(days=30)
"""For trying a job again, or importing what it previewed."""


@dataclass
class References:
    kept: set[str] = field(default_factory=set)
    needed: dict[str, tuple[type[Model], Any]] = field(default_factory=dict)
    """By the file's name, the first row that needs it."""

    def keep(self, name: str) -> bool:
        return bool(NAME.fullmatch(name)) and files.hash_in(name) in self.kept

    def user_of(self, name: str) -> str:
        if name not in self.needed:
            return ""
        model, pk = self.needed[name]
        row = model._base_manager.filter(pk=pk).first()
        sample = getattr(row, "sample", None)
        return f"{model._meta.verbose_name} {pk}" + (f" of {sample}" if sample else f" ({row})")


def scan() -> References:
    """Call it inside `tables.snapshot`, or a name that moves between rows could be missed."""
    found = References()
    for model in tables.data_models(apps):
        for column in filter(_can_hold_a_hash, model._meta.concrete_fields):
            label = f"{model.__name__}.{column.name}"
            if label in NAME_NO_FILE:
                continue
            needs = label in ALSO_NAME_FILES or f"_{column.name}".endswith("_sha256")
            for pk, text in _long_values(model, column.name):
                found.kept.update(SHA256.findall(text))
                for sha256 in WHOLE_VALUE.findall(text) if needs else ():
                    found.needed.setdefault(blobs.name_of(sha256), (model, pk))
    return found


def now() -> References:
    with tables.snapshot():
        return scan()


def stored() -> list[Stored]:
    """List after scanning: a file is written before its row, so all that was named is there."""
    return sorted(file for folder in FOLDERS for file in files.store().listing(folder))


def _long_values(model: type[Model], column: str) -> Iterator[tuple[Any, str]]:
    text = Cast(column, TextField())
    rows = model._base_manager.filter(GreaterThanOrEqual(Length(text), 64))
    if (model, column) == (Job, "params"):
        rows = rows.exclude(finished_at__lt=timezone.now() - UPLOADS_KEPT)
    return rows.values_list("pk", text).iterator(tables.BATCH)


def _can_hold_a_hash(column: Any) -> bool:
    return isinstance(column, CharField | TextField | JSONField) and (column.max_length or 64) >= 64
