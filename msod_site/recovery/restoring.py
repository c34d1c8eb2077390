"""Reading a backup: all of it into an empty installation, or single files into a damaged one."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.apps import apps
from django.apps.registry import Apps
from django.core.files import File
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from msod_site.errors import UserError
from msod_site.home import home_id
from msod_site.jobs.models import Job
from msod_site.parallel import in_threads
from msod_site.recovery import backups, references, startup, tables
from msod_site.reporting import Reporter
from msod_site.storage import files


def restore(path: Path, reporter: Reporter) -> dict[str, Any]:
    """Files go first, then all rows in one transaction, so a restore that fails can be repeated."""
    with _opened(path) as (archive, header):
        _require_empty(apps)
        _copy_files(archive, header["stored"], reporter)
        try:
            _load_rows(archive, header, _schema_of(header["migrations"]), reporter)
        finally:
            if MigrationExecutor(connection).migration_plan(_latest()):
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    Job.objects.exclude(home="").update(home=home_id())
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
    return {name: header[name] for name in ("created_at", "rows", "files", "damaged")}


def repair(path: Path, names: Iterable[str], reporter: Reporter) -> list[str]:
    """Put back those of these files that the backup has, and return their names."""
    with _opened(path) as (archive, header):
        found = sorted(set(names) & set(header["stored"]))
        if found:
            startup.claim_store()
        _copy_files(archive, found, reporter)
    return found


@contextmanager
def _opened(path: Path) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
    try:
        with ZipFile(path) as archive:
            header = json.loads(archive.read(backups.HEADER))
            known = MigrationExecutor(connection).loader.graph.nodes
            if header["format"] > backups.FORMAT or header["migrations"].items() - known.keys():
                raise UserError(f"{path}: It is from a newer release, MSOD {header['msod']}.")
            yield archive, header
    except (BadZipFile, KeyError, ValueError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: It is not a whole MSOD backup ({error}).") from error


def _require_empty(registry: Apps) -> None:
    for model in tables.data_models(registry):
        if model._base_manager.exists():
            raise UserError(
                f"This installation already has {model._meta.verbose_name_plural}, and a restore "
                "overwrites nothing. Choose a new MSOD_HOME or an empty database."
            )


def _copy_files(archive: ZipFile, names: list[str], reporter: Reporter) -> None:
    for done, _ in enumerate(in_threads(partial(_copy_file, archive), names)):
        reporter.progress(done, len(names), "Restoring the files")


def _copy_file(archive: ZipFile, name: str) -> None:
    if not references.NAME.fullmatch(name):
        raise BadZipFile(f"{name} is not the name of a stored file")
    # Checked as a whole first, so that nothing wrong ever has the name.
    with archive.open(name) as source:
        if files.copy(source, None) != files.hash_in(name):
            raise BadZipFile(f"{name} is corrupt")
        content = File(source)
        content.size = source.tell()
        files.store().save(name, content)


def _latest() -> list[tuple[str, str]]:
    return MigrationExecutor(connection).loader.graph.leaf_nodes()


def _schema_of(migrations: dict[str, str]) -> Apps:
    """Take the empty tables back to the backup's release. Its rows are then migrated forwards."""
    if migrations == dict(_latest()):
        return apps
    executor = MigrationExecutor(connection)
    executor.migrate([(app, migrations.get(app)) for app, _ in _latest()])
    return executor.loader.project_state(list(migrations.items())).apps


def _load_rows(
    archive: ZipFile, header: dict[str, Any], registry: Apps, reporter: Reporter
) -> None:
    models, rows = tables.data_models(registry), 0
    with transaction.atomic():
        _require_empty(registry)
        for model in models:
            reporter.progress(rows, header["rows"], "Restoring the database")
            with archive.open(backups.table_entry(model._meta.db_table)) as lines:
                rows += tables.load(model, lines)
            tables.set_last_id(model, header["last_ids"][model._meta.db_table])
        if rows != header["rows"]:
            raise BadZipFile(f"it has {rows:,} of its {header['rows']:,} rows")
