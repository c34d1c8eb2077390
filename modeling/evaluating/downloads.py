"""A page's tables and figures as files. `?export=NAME.FORMAT` on the page asks for one.

    exports = {"leaderboard": of_table(table)} | of_curves(title, curves, source)
    return download(request, version, exports) or render(...)

In the page: `{% include "modeling/_exports.html" with name="leaderboard" %}`, and `figure=True`
for one that has only SVG and PDF.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from datasets.names import file_safe
from modeling.evaluating.curves import AXES, Curve, curve_table
from modeling.evaluating.tables import CONTENT_TYPES, Source, Table, write_table
from msod_site import downloads
from msod_site.errors import UserError

DRAWN = ("svg", "pdf")


class Export(NamedTuple):
    write: Callable[[str], bytes]
    formats: Sequence[str]


def of_table(table: Table, formats: Sequence[str] = tuple(CONTENT_TYPES)) -> Export:
    return Export(partial(write_table, table), formats)


def of_curves(scope: str, curves: Sequence[Curve], source: Source) -> dict[str, Export]:
    """Called "pr" and "f". `scope` says what the curves were measured on."""

    def write(kind: str, format: str) -> bytes:
        title = f"{kind.upper()} curves on {scope}"
        if format == "csv":
            return write_table(curve_table(title, curves, source), format)
        from modeling.evaluating.figures import curve_figure

        return curve_figure(title, curves, source, format, kind=kind)

    return {kind: Export(partial(write, kind), ("csv", *DRAWN)) for kind in AXES if curves}


def download(
    request: HttpRequest, subject: object, exports: Mapping[str, Export]
) -> HttpResponse | None:
    """The file that was asked for, named after its subject. None if the page itself was."""
    if not (asked := request.GET.get("export")):
        return None
    data, content_type = write_export(exports, asked), CONTENT_TYPES[asked.partition(".")[2]]
    return downloads.download(f"{file_safe(str(subject))}-{asked}", data, content_type)


def files_of(exports: Mapping[str, Export]) -> list[str]:
    return [f"{name}.{format}" for name, export in exports.items() for format in export.formats]


def write_export(exports: Mapping[str, Export], file: str) -> bytes:
    if file not in (files := files_of(exports)):
        raise UserError(
            f'There is no export "{file[:60]}". There are: {", ".join(files) or "none"}.'
        )
    name, _, format = file.partition(".")
    return exports[name].write(format)
