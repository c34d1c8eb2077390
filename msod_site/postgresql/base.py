"""One writer at a time, and columns that hold whatever SQLite's do.

All of MSOD checks and then writes inside `transaction.atomic`, which is right only if nobody else
writes meanwhile. SQLite sees to that itself. Here every transaction, and every write outside one,
first takes one advisory lock. Readers never wait.
"""

import json
from collections.abc import Callable
from typing import Any

from django.db import Error, transaction
from django.db.backends.postgresql import base, features, operations, schema
from psycopg.types.string import StrDumperUnknown

from msod_site import services

WRITE_LOCK = int.from_bytes(b"msod")
WRITES = ("INSERT", "UPDATE", "DELETE")


class Features(features.DatabaseFeatures):
    has_select_for_update = False  # The one lock covers every row.


class Operations(operations.DatabaseOperations):
    compiler_module = "msod_site.postgresql.compiler"

    def adapt_json_value(self, value: Any, encoder: Any) -> Any:
        return json.dumps(value, cls=encoder, allow_nan=False)


class SchemaEditor(schema.DatabaseSchemaEditor):
    def column_sql(self, model: Any, field: Any, include_default: bool = False) -> Any:
        """Text sorts by code point, whatever the server's locale."""
        sql, params = super().column_sql(model, field, include_default)
        if sql and field.db_type(self.connection) == "text":
            sql = sql.replace("text", 'text COLLATE "C"', 1)
        return sql, params


class Text(StrDumperUnknown):
    def dump(self, obj: str) -> Any:
        """PostgreSQL refuses the whole statement over one NUL."""
        return super().dump(obj.replace("\0", "\N{REPLACEMENT CHARACTER}"))


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = Features
    ops_class = Operations
    SchemaEditorClass = SchemaEditor
    # jsonb would reorder keys and respell numbers (-0.0, 1e38), which changes a version's hash.
    data_types = base.DatabaseWrapper.data_types | {"JSONField": "text", "CharField": "text"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._in_turn)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.adapters.register_dumper(str, Text)
        # A process that froze or lost its network while writing must not hold everyone up.
        silence = round(1000 * services.SILENCE_SECONDS)
        connection.execute(
            f"SET idle_in_transaction_session_timeout = {silence};"
            f"SET lock_timeout = {silence + 60_000}"
        )
        connection.commit()
        return connection

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        super().set_autocommit(autocommit, *args, **kwargs)
        if autocommit:
            return
        try:
            with self.wrap_database_errors:
                self.connection.execute(f"SELECT pg_advisory_xact_lock({WRITE_LOCK})")
        except Error:
            self.close()  # `atomic` has not been entered, so nothing else would roll back.
            raise

    def _in_turn(self, execute: Callable[..., Any], sql: Any, *args: Any) -> Any:
        if self.in_atomic_block or not str(sql).startswith(WRITES):
            return execute(sql, *args)
        with transaction.atomic(self.alias):
            return execute(sql, *args)
