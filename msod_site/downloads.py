"""Responses that the browser saves and never shows, whatever is in them."""

from collections.abc import Iterable
from io import BytesIO

from django.http import FileResponse

from msod_site.tables import csv_text


def csv_download(name: str, rows: Iterable[Iterable[object]]) -> FileResponse:
    data = BytesIO(csv_text(rows).encode("utf-8-sig"))
    return FileResponse(
        data, as_attachment=True, filename=f"{name}.csv", content_type="text/csv; charset=utf-8"
    )
