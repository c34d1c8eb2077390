"""A job that does all of an import but store, and keeps what a person needs to judge it."""

import base64
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from datasets.formats.cubes import CubeSource, open_cube, preview_scene
from datasets.formats.images import encode_jpeg
from datasets.formats.listing import Problem
from datasets.imaging.display import shrink
from datasets.imaging.overlay import binary
from datasets.importing import archive_export
from datasets.importing.outcome import Outcome
from datasets.importing.plan import Plan, make_plan
from datasets.models import Import, PreviewRow
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext

MOST_ROWS = 1000
"""Shown of those with something to say, and as many again of the others."""
MOST_CUBE_GROUPS = 24
CELL = (96, 128)


def run(job: JobContext, import_id: int) -> None:
    batch = Import.objects.select_related("dataset").get(pk=import_id)
    if archive := archive_export.found_in(batch, job):
        job.finish(archive_export.preview(job, batch, archive))
        return
    plan = make_plan(batch, job)
    counts: Counter[str] = Counter()
    tagged: Counter[str] = Counter()
    problems = list(plan.problems)
    rows: dict[bool, list[PreviewRow]] = {True: [], False: []}
    groups: dict[str, dict[str, Any]] = {}
    for outcome in plan.outcomes(job, store=False):
        problems += outcome.problems
        if outcome.cube_group:
            _join_group(groups, outcome)
        if not outcome.usable:
            continue
        data = _describe(plan, outcome)
        counts.update([data["action"], *data["has"]])
        tagged.update(f"{facet}: {value}" for facet, value in data["tags"].items())
        flagged = bool(data["notes"])
        if (flagged or data["action"] != "unchanged") and len(rows[flagged]) < MOST_ROWS:
            row = PreviewRow(batch=batch, flagged=flagged, data=data, thumbnail=_strip(outcome))
            rows[flagged].append(row)

    counts["retagged"] = len(plan.tagging.by_name.keys() - {item.name for item in plan.items})
    questions = list(groups.values())[:MOST_CUBE_GROUPS]
    for done, group in enumerate(questions):
        job.progress(done, len(questions), "Picturing the cubes")
        group["axes"] = _axes(plan.found.root, group)
    with job.atomic():
        batch.preview.all().delete()
        PreviewRow.objects.bulk_create(rows[True] + rows[False])
        job.finish(_summary(plan, counts, tagged, problems) | {"cubes": questions})


def _summary(
    plan: Plan, counts: Counter[str], tagged: Counter[str], problems: list[Problem]
) -> dict[str, Any]:
    return {
        "counts": counts,
        "usable": any(counts[name] for name in ("add", "update", "unchanged", "retagged")),
        "tags": sorted(tagged.most_common(30)),
        "problems": [problem._asdict() for problem in sorted(problems)],
        "folder_roles": plan.found.folder_roles,
        "tables": plan.found.tables[:100],
    }


def _describe(plan: Plan, outcome: Outcome) -> dict[str, Any]:
    item, known = outcome.item, outcome.item.known
    tags = plan.tagging.tags_of(item)
    changes = outcome.spec or outcome.labels is not None or (known and known.tags != tags)
    notes = [problem.reason for problem in outcome.problems] + outcome.notices
    has = [outcome.grid["kind"]] + ["mask"] * (outcome.labels is not None)
    paths = item.capture.paths
    return {
        "name": item.name,
        "action": "add" if not known else "update" if changes else "unchanged",
        "has": has,
        "size": f"{outcome.grid['width']}×{outcome.grid['height']}",
        "bands": outcome.grid["bands"] if item.capture.cube else None,
        "files": paths if len(paths) <= 3 else [paths[0], f"and {len(paths) - 1} more files"],
        "tags": tags,
        "notes": notes,
    }


def _join_group(groups: dict[str, dict[str, Any]], outcome: Outcome) -> None:
    assert outcome.cube_group is not None
    group = groups.setdefault(outcome.cube_group["key"], outcome.cube_group | {"count": 0})
    group["count"] += 1
    if outcome.rgb is not None:
        group.setdefault("picture", _data_url(_cell(outcome.rgb)))


def _axes(root: Path, group: dict[str, Any]) -> list[dict[str, Any]]:
    """The first cube of a group, pictured with each axis taken as its bands."""
    source, axes = CubeSource.from_json(group["example"]), []
    for axis in group["axis_choices"]:
        options = {"band_axis": axis, "variable": group["variable"]}
        with suppress(UserError), open_cube(root, source, **options) as cube:
            label = f"{cube.width}×{cube.height}, {cube.bands} bands"
            picture = _data_url(_cell(preview_scene(cube).rgb()))
            axes.append({"axis": axis, "bands": cube.bands, "label": label, "picture": picture})
    return axes


def _strip(outcome: Outcome) -> str:
    """RGB, NIR and mask side by side."""
    labels = outcome.held_mask if outcome.labels is None else outcome.labels
    views = [outcome.rgb, outcome.nir, None if labels is None else binary(labels)]
    cells = [_cell(view) for view in views if view is not None]
    return _data_url(np.hstack(cells)) if cells else ""


def _cell(view: np.ndarray) -> np.ndarray:
    height, width = CELL
    scale = min(height / view.shape[0], width / view.shape[1])
    size = [max(round(side * scale), 1) for side in view.shape[1::-1]]
    step = max(1, int(0.5 / scale))
    small = cv2.resize(
        shrink(view[::step, ::step], max(size)), size, interpolation=cv2.INTER_NEAREST
    )
    cell = np.full((height, width + 2, 3), 40, np.uint8)
    top, left = (height - size[1]) // 2, (width - size[0]) // 2 + 1
    cell[top : top + size[1], left : left + size[0]] = np.atleast_3d(small)
    return cell


def _data_url(pixels: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(pixels, 80)).decode()
