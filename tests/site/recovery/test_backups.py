import json
import sqlite3
import threading
from contextlib import closing
from zipfile import ZipFile

import numpy as np
import pytest
from django.db import connection

from annotation.models.gaze import Observer, Viewing
from datasets.catalogue import create_dataset
from datasets.models import Dataset, Sample
from msod_site.accounts.models import SignInAttempt
from msod_site.errors import UserError
from msod_site.recovery import backups, restoring, tables
from msod_site.reporting import Reporter
from tests.factories import add_sample, box
from tests.live import msod
from tests.site.recovery import stored_home


def succeeds(home, *args, settings=None):
    done = msod(home, *args, "--json", settings=settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def contents(backup):
    """Every row, file and sequence, byte for byte. A job follows its installation's home."""
    with ZipFile(backup) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(found.pop(backups.HEADER))
    names, *jobs = map(json.loads, found.pop(backups.table_entry("jobs_job")).splitlines())
    jobs = [dict(zip(names, job, strict=True)) | {"home": None} for job in jobs]
    return found, jobs, header["last_ids"]


def altered(backup, target, change):
    with ZipFile(backup) as source, ZipFile(target, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, change(name, source.read(name)))
    return target


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """Of the stored home, which is on SQLite and a disk."""
    folder = tmp_path_factory.mktemp("backup")
    succeeds(stored_home.unpack(folder / "home"), "backup", folder / "backup.zip")
    return folder / "backup.zip"


def test_a_home_in_the_first_released_format_still_opens(tmp_path):
    home = stored_home.unpack(tmp_path / "home")
    assert succeeds(home, "verify")["files"] >= 10
    assert stored_home.facts_of(home) == stored_home.expected()


def test_a_restore_gives_every_row_file_and_next_id_back(backup, own_store, tmp_path):
    SignInAttempt.objects.create(account="someone early")  # It does not make the site used.
    restoring.restore(backup, Reporter())
    backups.write(tmp_path / "again.zip", Reporter())
    assert contents(tmp_path / "again.zip") == contents(backup)
    assert create_dataset("next").pk == 3  # The second was deleted before the backup.
    with pytest.raises(UserError, match="overwrites nothing"):
        restoring.restore(backup, Reporter())


@pytest.mark.parametrize("count", [0, 1, 7])
def test_recorded_gaze_comes_back_byte_for_byte(dataset, count):
    looks = np.random.default_rng(0).random((count, 4))
    observer = Observer.objects.create(dataset=dataset, pseudonym="O01")
    observer.viewings.create(sample=add_sample(dataset, "scene"), values=looks.tobytes())
    lines = [line.encode() for line in tables.dump(Viewing)]
    Viewing.objects.all().delete()
    tables.load(Viewing, lines)
    assert np.array_equal(Viewing.objects.get().rows(), looks)


def test_a_laptop_moves_to_a_server_and_back_with_every_hash_and_history(backup, servers, tmp_path):
    server, laptop = tmp_path / "server", tmp_path / "laptop"
    succeeds(server, "restore", backup, settings=servers)
    assert not (server / "msod.sqlite3").exists() and not (server / "store").exists()
    succeeds(server, "backup", tmp_path / "server.zip", settings=servers)
    assert contents(tmp_path / "server.zip") == contents(backup)
    assert stored_home.facts_of(server, servers) == stored_home.expected()
    assert succeeds(server, "verify", settings=servers)["orphaned"] == []

    succeeds(laptop, "restore", tmp_path / "server.zip")
    succeeds(laptop, "backup", tmp_path / "laptop.zip")
    assert contents(tmp_path / "laptop.zip") == contents(backup)


def test_a_backup_holds_one_moment_and_keeps_no_writer_waiting(transactional_db, dataset, tmp_path):
    add_sample(dataset, "before", mask=box())

    def write():
        add_sample(dataset, f"during {Sample.objects.count()}", mask=box())
        connection.close()

    class Busy(Reporter):
        def progress(self, done, total, message=""):
            if done and done % 5 == 0:
                writer = threading.Thread(target=write)
                writer.start()
                writer.join()

    assert backups.write(tmp_path / "backup", Busy())["damaged"] == []
    assert Sample.objects.count() > 3
    with ZipFile(tmp_path / "backup") as archive:
        for table in ("sample", "revision", "mask", "groundtruth"):
            assert archive.read(backups.table_entry(f"datasets_{table}")).count(b"\n") == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda name, data: data + b"!" if name.startswith("blobs/") else data, "is corrupt"),
        (lambda name, data: data.partition(b"\n")[0] if "audit" in name else data, "of its"),
        (lambda name, data: data.replace(b'"datasets": "0', b'"datasets": "9'), "newer release"),
        (lambda name, data: data.replace(b'"stored": ["', b'"stored": ["../'), "not the name"),
    ],
)
def test_a_damaged_backup_restores_no_row(backup, own_store, tmp_path, change, cause):
    with pytest.raises(UserError, match=cause):
        restoring.restore(altered(backup, tmp_path / "bad", change), Reporter())
    assert not Dataset.objects.exists()


def test_a_truncated_backup_is_refused_and_a_backup_overwrites_no_file(backup, db, tmp_path):
    (tmp_path / "cut").write_bytes(backup.read_bytes()[:-100])
    with pytest.raises(UserError, match="not a whole MSOD backup"):
        restoring.restore(tmp_path / "cut", Reporter())
    with pytest.raises(UserError, match="It exists"):
        backups.write(tmp_path / "cut", Reporter())
    with pytest.raises(UserError, match="is empty"):
        backups.write(tmp_path / "cut", Reporter(), replace=True)


def test_a_backup_of_an_older_schema_is_migrated_forwards(backup, tmp_path):
    def without_sessions(name, data):
        return data.replace(b', "sessions": "0001_initial"', b"")

    older = altered(backup, tmp_path / "older", without_sessions)
    assert b"sessions" not in ZipFile(older).read(backups.HEADER)
    succeeds(tmp_path / "home", "restore", older)
    assert (tmp_path / "home/msod.sqlite3").stat().st_mode & 0o077 == 0
    assert rows(tmp_path / "home/msod.sqlite3", "django_session") == 0
    assert rows(tmp_path / "home/msod.sqlite3", "datasets_version") == 1


def test_an_upgrade_copies_sqlite_before_it_migrates_and_a_newer_one_is_refused(tmp_path):
    home = stored_home.unpack(tmp_path / "home")
    database = home / "msod.sqlite3"
    change(
        database, "DROP TABLE django_session; DELETE FROM django_migrations WHERE app='sessions'"
    )
    assert "A copy of the old one" in msod(home, "verify").stderr
    (copy,) = (home / "backups").iterdir()
    assert rows(copy, "datasets_version") == 1
    assert rows(copy, "django_migrations") < rows(database, "django_migrations")

    change(database, "INSERT INTO django_migrations VALUES (NULL, 'jobs', '9999', '2100-01-01')")
    assert "from a newer release" in msod(home, "verify").stderr


def rows(database, table):
    with closing(sqlite3.connect(database)) as opened:
        return opened.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def change(database, script):
    with closing(sqlite3.connect(database)) as opened:
        opened.executescript(script)
