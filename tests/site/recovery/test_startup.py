import sqlite3
from contextlib import closing

import pytest
from django.db import connection

from tests.live import msod


def schema_of(query):
    """Columns, references and indexes by table, in no order."""
    tables = query("SELECT name FROM sqlite_master WHERE type = 'table'")
    return {
        table: (
            sorted(row[1:] for row in query(f"PRAGMA table_info({table})")),
            sorted(row[2:] for row in query(f"PRAGMA foreign_key_list({table})")),
            sorted(
                (unique, partial, [row[2] for row in query(f"PRAGMA index_info({index})")])
                for _, index, unique, _, partial in query(f"PRAGMA index_list({table})")
            ),
        )
        for (table,) in tables
    }


def test_a_new_database_is_what_the_migrations_make(db, tmp_path):
    if connection.vendor != "sqlite":
        pytest.skip("compares SQLite's catalogues")
    assert msod(tmp_path, "verify").returncode == 0
    applied = "SELECT app, name FROM django_migrations ORDER BY app, name"
    with closing(sqlite3.connect(tmp_path / "msod.sqlite3")) as new, connection.cursor() as old:
        made, migrated = (
            lambda sql, each=each: each.execute(sql).fetchall() for each in (new, old)
        )
        assert schema_of(made) == schema_of(migrated)
        assert made(applied) == migrated(applied)
