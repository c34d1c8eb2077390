"""A backup: one zip file with every table as lines of JSON, and the files that they name."""

import io
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.parallel import in_threads
from msod_site.recovery import references, tables
from msod_site.reporting import Reporter
from msod_site.storage import files
from msod_site.storage.disk import Stored, replacing

FORMAT = 1
HEADER = "backup.json"
TRIES = 3


def table_entry(table: str) -> str:
    return f"tables/{table}.jsonl"


def write(path: Path, reporter: Reporter, *, replace: bool = False) -> dict[str, Any]:
    """Save one moment of the installation, while people go on working.

    A damaged file does not stop it, since the rest is still worth having. It is listed.
    Such a backup replaces no other.
    """
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"{path}: Name a file in a folder that exists.")
    if path.exists() and not (replace and path.is_file()):
        raise UserError(f"{path}: It exists. Choose another name, or add --replace.")
    if path.exists() and not (User.objects.exists() or references.now().needed):
        raise UserError(
            f"{path}: It was not replaced, since the installation in {settings.HOME} is empty. "
            "Check MSOD_HOME."
        )
    with replacing(path, durable=True) as draft:
        for _ in range(TRIES):
            with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                header = _fill(archive, reporter)
            # Unless a purge or a clean-up took a file after the rows were read.
            if not header["damaged"] or references.now().needed.keys() >= set(header["damaged"]):
                break
        if header["damaged"] and path.exists():
            raise UserError(
                f"{path}: It was not replaced, since it may have the only good copy of "
                f"{header['damaged'][0]}, which is missing or corrupt here. Try "
                "`msod verify --repair` with it, or choose another name."
            )
    counts = {name: header[name] for name in ("rows", "files", "damaged")}
    return {"file": str(path), "bytes": path.stat().st_size} | counts


def _fill(archive: ZipFile, reporter: Reporter) -> dict[str, Any]:
    header: dict[str, Any] = {
        "format": FORMAT,
        "msod": version("msod"),
        "created_at": timezone.now().isoformat(),
        "migrations": dict(MigrationLoader(connection).graph.leaf_nodes()),
        "rows": 0,
        "last_ids": {},
    }
    models = tables.data_models(apps)
    with tables.snapshot():
        for done, model in enumerate(models):
            reporter.progress(done, len(models), "Saving the database")
            entry = archive.open(table_entry(model._meta.db_table), "w", force_zip64=True)
            with io.TextIOWrapper(entry, "utf-8") as text:
                text.writelines(tables.dump(model))
            header["rows"] += model._base_manager.count()
            header["last_ids"][model._meta.db_table] = tables.last_id(model)
        named = references.scan()
    used = [file for file in references.stored() if named.keep(file.name)]
    sound = []
    for done, (file, data) in enumerate(zip(used, in_threads(_fetch, used), strict=True)):
        reporter.progress(done, len(used), "Saving the files")
        if _add(archive, file, data):
            sound.append(file.name)
    header |= {"files": len(sound), "damaged": sorted(named.needed.keys() - set(sound))}
    archive.writestr(HEADER, json.dumps(header | {"stored": sound}))
    return header


def _fetch(file: Stored) -> bytes | None:
    """Small files come in threads, since a bucket's latency would take most of the time."""
    try:
        return files.read_bytes(file.name) if file.size <= files.SMALL_BYTES else None
    except files.Damaged:
        return None


def _add(archive: ZipFile, file: Stored, data: bytes | None) -> bool:
    """Not compressed: most are pictures."""
    entry = ZipInfo(file.name)
    if data is not None:
        archive.writestr(entry, data)
        return True
    try:
        with (
            files.store().reading(file.name) as source,
            archive.open(entry, "w", force_zip64=True) as target,
        ):
            return files.copy(source, target) == files.hash_in(file.name)
    except FileNotFoundError:
        return False
