"""The docstrings under a schema's fields, as their descriptions in the reference.

Pydantic can read them itself, but as each class is made, which would hold up a process's first
request for longer than all the rest of loading does.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, GetJsonSchemaHandler


class Noted(BaseModel):
    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        schema = handler(core)
        fields = handler.resolve_ref_schema(schema).get("properties", {})
        for kind in reversed(cls.__mro__):
            if kind is not Noted and issubclass(kind, Noted):
                notes = _notes_in(kind.__module__).get(kind.__name__, {})
                for name in notes.keys() & fields.keys():
                    fields[name]["description"] = notes[name]
        return schema


@cache
def _notes_in(module: str) -> dict[str, dict[str, str]]:
    """By class and field."""
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {each.name: _notes_of(each) for each in tree.body if isinstance(each, ast.ClassDef)}


def _notes_of(kind: ast.ClassDef) -> dict[str, str]:
    notes = {}
    for pair in pairwise(kind.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(note))):
                notes[name] = inspect.cleandoc(note)
    return notes
