"""Martínez et al. (2019): five attention models on RGB and on spectral features.

The paper changes the colour space, the features and the bands at once. The control has the same
features from three bands, so that what the extra bands give can be told apart.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from django.db import transaction

from datasets.activity import start_job
from datasets.models import Subset, Version
from modeling.catalogue import authorise
from modeling.detectors.features import has_extra_bands
from modeling.evaluating.launch import entries_to_score
from modeling.evaluating.methods import MODE_LABELS, Method
from modeling.evaluating.tables import Cell, Column, Row, Table
from modeling.metrics.catalogue import METRICS, ON_MASKS
from modeling.metrics.scores import Scores, compare
from modeling.metrics.statistics import METHOD, TEST
from modeling.models import Evaluation, Study, TrainedModel
from modeling.studies.report import Report, Results
from modeling.studies.stages import Stages, advance
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext

MODELS = ("gbvs", "itti", "bms", "lds", "rare")
FORMS = ("rgb", "control", "spectral")
GAINED = ("shuffled_auc", "auc", "nss")
TRUTHS = {"masks": ON_MASKS, "fixations": ""}
"""What is scored against, and how its metrics' keys begin."""
Scored = dict[str, tuple[Evaluation, Scores]]
"""One model's, by form."""


@transaction.atomic
def start_martinez(
    version: Version,
    *,
    lds: TrainedModel | None = None,
    user: User | None = None,
    foreground: bool = False,
) -> Study:
    """Nothing is trained, so all samples are scored. With a fitted `lds`, only the test subset."""
    authorise(user, [version], [lds])
    if lds and lds.settings.get("detector") != "lds":
        raise UserError(f"{lds} is not a fitted LDS.")
    if lds and "spectral" not in Method(model=lds).modes:
        raise UserError(f"{lds} was fitted on RGB images alone. Fit LDS on cubes or pairs.")
    subsets = [Subset.TEST.value] if lds else Subset.values
    for entry in entries_to_score(version, subsets):
        if not has_extra_bands(entry.revision.scene()):
            raise UserError(f"{entry} in {version} has only three bands. Use cubes or pairs.")
    settings = {"subsets": subsets, "lds": lds and lds.pk}
    study = Study(paper=Study.Paper.MARTINEZ, version=version, settings=settings)
    datasets, function = [version.dataset], f"{__name__}.run"
    study.job = start_job(datasets, function, str(study), {}, user=user, foreground=foreground)
    study.save()
    return study


def run(job: JobContext) -> dict[str, Any]:
    study = advance(job, _plan)
    return {"study": study.pk, "url": study.get_absolute_url()}


def _plan(stages: Stages) -> None:
    settings = stages.study.settings
    lds = TrainedModel.objects.filter(pk=settings["lds"]).first()
    for name in MODELS:
        for form in FORMS:
            fitted = name == "lds" and lds
            method = Method(model=lds, mode=form) if fitted else Method(detector=name, mode=form)
            stages.score(name.upper(), method, settings["subsets"])


def report(results: Results) -> Report:
    models: list[Scored] = []
    for name in MODELS:
        found = {form: each for form in FORMS if (each := results.get(name.upper(), form))}
        if len(found) == len(FORMS):
            models.append({form: (each, _scores(results, each)) for form, each in found.items()})
    tables = {}
    for truth, prefix in TRUTHS.items():
        if images := models and models[0]["rgb"][1].count(f"{prefix}nss"):
            title = results.title(f"RGB against spectral features, scored on {truth}", images)
            tables[f"table-1-{truth}"] = _gains(results, title, models, prefix)
            title = results.title(f"Spectral against the three-band control, on {truth}", images)
            tables[f"control-{truth}"] = _control(results, title, models, prefix)
    return Report(tables)


def _scores(results: Results, evaluation: Evaluation) -> Scores:
    scores = evaluation.scores()
    return scores.tagged("situation", results.situation) if results.situation else scores


def _gains(results: Results, title: str, models: Sequence[Scored], prefix: str) -> Table:
    keys, rows = [prefix + key for key in GAINED], []
    for forms in models:
        rgb = forms["rgb"][1]
        for evaluation, scores in forms.values():
            cells = []
            for key in keys:
                cells += [Cell(scores.score(key), deviation=scores.deviation(key))]
                cells += [Cell("") if scores is rgb else _relative(rgb, scores, key)]
            cells += [Cell("") if scores is rgb else _information(rgb, scores, f"{prefix}ig")]
            rows.append(
                Row(evaluation.label, cells, evaluation.marks, evaluation.get_absolute_url())
            )
    means = [_mean(form, rows[at :: len(FORMS)]) for at, form in enumerate(FORMS) if at]
    columns = [
        column
        for key in keys
        for column in (
            Column("Score", METRICS[key].meaning, METRICS[key].label),
            Column("Gain", "(this − RGB) / RGB", METRICS[key].label),
        )
    ]
    columns.append(Column("IG", "Bits per fixation gained over the same model's RGB map."))
    notes = [
        "Standard deviations over images are in round brackets. Gains and IG are against the same "
        f"model on RGB, with a paired interval ({METHOD}). A gain is undefined where RGB scores 0 "
        "or less. Shuffled AUC needs at least two images."
    ]
    return Table(title, columns, rows + means, results.source(keys), "Model", notes)


def _relative(rgb: Scores, other: Scores, key: str) -> Cell:
    paired = compare(rgb, other, key)
    if paired is None or paired.first <= 0:
        return Cell(None)
    interval = paired.interval and [end / paired.first for end in paired.interval]
    return Cell(paired.difference / paired.first, interval, format="+.1%")


def _information(rgb: Scores, other: Scores, key: str) -> Cell:
    """Both are gains over a uniform map, so their difference is the gain over RGB."""
    paired = compare(rgb, other, key)
    if paired is None:
        return Cell(None)
    gaps = other.values(key) - rgb.values(key)
    deviation = float(np.nanstd(gaps, ddof=1)) if paired.images > 1 else None
    return Cell(paired.difference, paired.interval, deviation)


def _mean(form: str, rows: Sequence[Row]) -> Row:
    cells = []
    for column in zip(*(row.cells for row in rows), strict=True):
        values = [cell.value for cell in column if isinstance(cell.value, float)]
        whole = len(values) == len(column)
        cells.append(Cell(fmean(values), format=column[0].format) if whole else Cell(None))
    marks = list(dict.fromkeys(mark for row in rows for mark in row.marks))
    return Row(f"Mean ({MODE_LABELS[form]})", cells, marks)


def _control(results: Results, title: str, models: Sequence[Scored], prefix: str) -> Table:
    keys, rows = [prefix + key for key in ("shuffled_auc", "nss", "ig")], []
    for forms in models:
        evaluation, spectral = forms["spectral"]
        cells = []
        for key in keys:
            paired = compare(forms["control"][1], spectral, key)
            cells += [
                Cell(paired.difference, paired.interval, format="+.3f") if paired else Cell(None)
            ]
            cells += [Cell(paired.p if paired and paired.images > 1 else None)]
        rows.append(Row(evaluation.method.name, cells, evaluation.marks))
    columns = [
        Column(part, group=METRICS[key].label) for key in keys for part in ("Difference", "p")
    ]
    notes = [f"What the extra bands alone give. Intervals: {METHOD}. p: {TEST}."]
    return Table(title, columns, rows, results.source(keys), "Model", notes)
