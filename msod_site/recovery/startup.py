"""Making an installation ready for a command: a current schema, and the right store."""

import secrets
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from filelock import FileLock

from msod_site.errors import UserError
from msod_site.jobs.models import Installation
from msod_site.storage import files
from msod_site.storage.disk import AtomicStorage, replacing

OWNERS = "owners/"
"""The store's folder with an empty file for each database that uses it."""
SETUP_LOCK = int.from_bytes(b"setup")


def upgrade() -> None:
    """Make or migrate the database. An SQLite one that holds anything is copied first."""
    with _alone():
        executor = MigrationExecutor(connection)
        loader = executor.loader
        if loader.applied_migrations.keys() - loader.disk_migrations.keys():
            raise UserError("The database is from a newer release of MSOD. Upgrade this one.")
        if not executor.migration_plan(loader.graph.leaf_nodes()):
            return
        if not loader.applied_migrations:
            _create_tables(executor)
            return
        if connection.vendor == "sqlite":
            _copy_sqlite()
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _create_tables(executor: MigrationExecutor) -> None:
    """Straight from the models. Replaying the migrations would take half of a first start."""
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            editor.create_model(model)
        for app, name in executor.loader.disk_migrations:
            executor.recorder.record_applied(app, name)


def check_store() -> None:
    """A worker with the team's database and its own disk would put files where nobody looks."""
    installation = Installation.objects.first()
    if installation is None:
        claim_store()
    elif installation.name not in owners():
        raise UserError(
            f"The store at {files.store()} is not this database's: it lacks the empty file "
            f"{OWNERS}{installation}. Check MSOD_STORAGE_URL. To move the files, use `msod backup` "
            "and `msod restore`. If the store was lost, use `msod verify --repair BACKUP`."
        )


def claim_store() -> None:
    if not isinstance(store := files.store(), AtomicStorage):
        store.make_bucket()
    with transaction.atomic():
        known = Installation.objects.first()
        installation = known or Installation.objects.create(name=secrets.token_hex(16))
        store.save(f"{OWNERS}{installation}", ContentFile(b""))


def owners() -> set[str]:
    return {file.name.removeprefix(OWNERS) for file in files.store().listing(OWNERS)}


@contextmanager
def _alone() -> Iterator[None]:
    """A site and its workers often start together, and only one may migrate."""
    if connection.vendor == "sqlite":
        with FileLock(settings.HOME / "setup.lock"):
            # It holds sign-ins, and a home that was made by hand may be open to everyone.
            if not (database := Path(connection.settings_dict["NAME"])).exists():
                database.touch(mode=0o600)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [SETUP_LOCK])
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SETUP_LOCK])


def _copy_sqlite() -> None:
    path = settings.HOME / "backups" / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
    with replacing(path, durable=True) as draft, closing(sqlite3.connect(draft)) as copy:
        connection.connection.backup(copy)
    print(f"Upgrading the database. A copy of the old one is at {path}", file=sys.stderr)
