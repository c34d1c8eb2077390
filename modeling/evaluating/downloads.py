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
from django.utils.http import content_disposition_header

from datasets.names import file_safe
from modeling.evaluating.curves import AXES, Curve, curve_table
from modeling.evaluating.tables import CONTENT_TYPES, Source, Table, write_table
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
    name, _, format = asked.partition(".")
    if name not in exports or format not in exports[name].formats:
        raise UserError(f'This page has no export "{asked[:60]}".')
    disposition = content_disposition_header(True, f"{file_safe(str(subject))}-{asked}")
    headers = {"Content-Disposition": str(disposition)}
    return HttpResponse(exports[name].write(format), CONTENT_TYPES[format], headers=headers)
