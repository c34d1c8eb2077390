"""Finding missing, altered and orphaned files, and removing the orphans."""

from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import Min
from django.utils import timezone

from msod_site.errors import UserError
from msod_site.jobs.models import ACTIVE, Installation, Job
from msod_site.parallel import in_threads
from msod_site.recovery import references, startup
from msod_site.reporting import Reporter
from msod_site.storage import files
from msod_site.storage.disk import Stored

GRACE = timedelta(hours=24)
"""A file is stored before the row that names it, so a young orphan may not stay one."""


def verify(reporter: Reporter) -> dict[str, Any]:
    """Read every file that is in use. Orphans take room, but are not damage."""
    named, stored = references.now(), references.stored()
    used = [file for file in stored if named.keep(file.name)]
    missing, altered = named.needed.keys() - {file.name for file in stored}, set()
    for done, (file, found) in enumerate(zip(used, in_threads(_hash, used), strict=True)):
        reporter.progress(done, len(used), "Reading the files")
        if found is None:
            missing.add(file.name)
        elif found != files.hash_in(file.name):
            altered.add(file.name)
            files.distrust(file.name)
    if missing:  # A purge may have taken the file and its name meanwhile.
        missing &= references.now().needed.keys()
    orphans = [file for file in stored if not named.keep(file.name)]
    faults = _database_faults()

    def described(names: set[str]) -> list[dict[str, str]]:
        return [{"path": name, "used_by": named.user_of(name)} for name in sorted(names)]

    return {
        "ok": not (missing or altered or faults),
        "files": len(used),
        "bytes": sum(file.size for file in used),
        "missing": described(missing),
        "altered": described(altered),
        "orphaned": [{"path": file.name, "bytes": file.size} for file in orphans],
        "database": faults,
    }


def clean() -> list[Stored]:
    """Remove the orphans that are older than a day and than every unfinished job."""
    startup.check_store()
    if others := startup.owners() - {str(Installation.objects.first())}:
        raise UserError(
            f"Another database has used the store at {files.store()}, and may need its files. "
            f"If that one is gone for good, delete {startup.OWNERS}{min(others)} from the store."
        )
    # Before the scan: a job that ends in between has written its rows by then.
    oldest = Job.objects.filter(status__in=ACTIVE).aggregate(at=Min("created_at"))["at"]
    cutoff = (min(filter(None, [oldest, timezone.now()])) - GRACE).timestamp()
    named, removed = references.now(), []
    for file in references.stored():
        if file.modified >= cutoff or named.keep(file.name):
            continue
        # Look again, since someone may just have stored the same content.
        if file in files.store().listing(file.name):
            files.delete(file.name)
            removed.append(file)
    return removed


def _hash(file: Stored) -> str | None:
    try:
        with files.store().reading(file.name) as content:
            return files.copy(content, None)
    except FileNotFoundError:
        return None


def _database_faults() -> list[str]:
    if connection.vendor != "sqlite":
        return []
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA quick_check")
        return [text for (text,) in cursor.fetchall() if text != "ok"]
