"""JSON is stored as text, and read as jsonb wherever a query looks into it."""

from typing import Any

from django.db.backends.postgresql import compiler
from django.db.models import JSONField, Lookup
from django.db.models.expressions import Col
from django.db.models.fields.json import KeyTransform
from django.db.models.sql import compiler as common

SQLInsertCompiler = compiler.SQLInsertCompiler


class SQLCompiler(compiler.SQLCompiler):
    _looking = False

    def compile(self, node: Any) -> Any:
        outer = self._looking
        self._looking = outer or isinstance(node, Lookup | KeyTransform)
        try:
            sql, params = super().compile(node)
        finally:
            self._looking = outer
        if outer and isinstance(node, Col) and isinstance(node.target, JSONField):
            return f"{sql}::jsonb", params
        return sql, params


class SQLAggregateCompiler(common.SQLAggregateCompiler, SQLCompiler):
    pass


class SQLDeleteCompiler(common.SQLDeleteCompiler, SQLCompiler):
    pass


class SQLUpdateCompiler(common.SQLUpdateCompiler, SQLCompiler):
    pass
