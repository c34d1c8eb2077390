"""Reading eye trackers' exports."""

from pathlib import Path

from annotation.gaze.reading.recording import (
    ColumnMap,
    DetectorSettings,
    Recording,
    TablePreview,
    UnknownTableError,
)
from msod_site.reporting import Reporter

__all__ = [
    "ColumnMap",
    "DetectorSettings",
    "Recording",
    "TablePreview",
    "UnknownTableError",
    "read_recording",
    "table_preview",
]


def read_recording(
    path: Path,
    *,
    columns: ColumnMap | None = None,
    detector: DetectorSettings | None = None,
    head_worn: bool = False,
    reporter: Reporter | None = None,
) -> Recording:
    """The fixations in a file, or in a folder or archive of one tracker's files.

    Keep the files' own names: some formats name the observer or the surface only there. Raises
    `UnknownTableError` if a table needs `columns`, and `UserError` for any other fault. Positions
    in a head-worn camera's picture are refused, unless `head_worn` asks for them as they are.
    """
    from annotation.gaze.reading.files import read_path

    settings = detector or DetectorSettings()
    return read_path(path, columns, settings, reporter or Reporter(), head_worn=head_worn)


def table_preview(path: Path) -> TablePreview:
    """The headings and first rows of a table, or of the first one in a folder or archive."""
    from annotation.gaze.reading.files import preview_path

    return preview_path(path)
