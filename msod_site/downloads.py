"""Responses that the browser saves and never shows, whatever is in them."""

from collections.abc import Iterable

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from msod_site.tables import csv_text


def download(
    name: str, data: bytes, content_type: str = "application/octet-stream"
) -> HttpResponse:
    return HttpResponse(data, content_type, headers=_saved_as(name))


def streamed_download(
    name: str, pieces: Iterable[bytes], content_type: str
) -> StreamingHttpResponse:
    return StreamingHttpResponse(pieces, content_type, headers=_saved_as(name))


def csv_download(name: str, rows: Iterable[Iterable[object]]) -> HttpResponse:
    return download(f"{name}.csv", csv_text(rows).encode("utf-8-sig"), "text/csv; charset=utf-8")


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": str(content_disposition_header(True, name))}
