"""A job's recorded values, arranged for `charts.js`."""

from collections import defaultdict
from typing import Any

from msod_site.jobs.models import Job

MOST_POINTS = 500


def charts(job: Job) -> list[dict[str, Any]]:
    """One chart per name before the slash. A resumed attempt replaces the steps it repeats."""
    curves: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for step, values in job.points.order_by("pk").values_list("step", "values"):
        for name, value in values.items():
            title, _, line = name.partition("/")
            curves[title][line or title][step] = value
    return [
        {
            "title": title,
            "x": "step",
            "lines": [_line(label, points) for label, points in lines.items()],
        }
        for title, lines in curves.items()
    ]


def _line(label: str, points: dict[int, float]) -> dict[str, Any]:
    stride = -(-len(points) // MOST_POINTS)
    steps = sorted(points)[::-stride][::-1]
    return {"label": label, "x": steps, "y": [points[step] for step in steps]}
