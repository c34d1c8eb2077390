"""Results as pictures: errors over the image, and methods side by side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, product, zip_longest

import cv2
import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from datasets.access import require_sight, withheld_from
from datasets.imaging.display import shrink
from datasets.imaging.overlay import binary, heat_map
from datasets.imaging.views import View, render
from datasets.models import Entry, TagSet
from datasets.names import fold
from modeling.evaluating.methods import stored_map
from modeling.evaluating.scoring import shape_of
from modeling.evaluating.tables import Source
from modeling.metrics.objects import on_grid, stretched_levels
from modeling.models import Evaluation, ImageResult
from modeling.training.examples import resized
from msod_site.accounts.models import User
from msod_site.errors import UserError

SIDE = 480
MOST_SAMPLES, USUAL_SAMPLES, MOST_METHODS = 16, 6, 16
# Orange and blue, which colour-blind people can tell apart. results.css has them for the key.
_FOUND, _FALSE, _MISSED = (235, 235, 235), (230, 130, 0), (40, 150, 255)
_MAPS = "Maps are shown stretched to their full range, as they are scored."


def error_overlay(rgb: np.ndarray, saliency: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The image in dim grey, with what was found, false and missed. The maps run from 0 to 1."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None] * np.float32(0.45)
    found = np.minimum(saliency, truth)
    shares = np.dstack([found * 0.55, (saliency - found) * 0.85, (truth - found) * 0.85])
    painted = shares @ np.array([_FOUND, _FALSE, _MISSED], np.float32)
    return (grey * (1 - shares.sum(2, keepdims=True)) + painted).astype(np.uint8)


def errors_of(result: ImageResult, *, gaze: bool) -> np.ndarray:
    """Against the fixation density or the mask."""
    entry = result.entry
    rgb = _view(entry, "rgb")
    truth = _density(entry) if gaze or not entry.ground_truth else _mask(entry)
    small = (resized(each, *rgb.shape[:2]) for each in (_stretched(result), truth))
    return error_overlay(rgb, *(each / np.float32(255) for each in small))


def gaze_picture(entry: Entry) -> np.ndarray:
    return heat_map(shrink(_density(entry), SIDE))


def visible_results(evaluation: Evaluation, user: User) -> QuerySet[ImageResult]:
    """Without the samples that the person may still have to label."""
    withheld = withheld_from(user).filter(pk=OuterRef("entry__sample"))
    related = ("entry__revision", "entry__ground_truth", "entry__tagset")
    return evaluation.results.exclude(Exists(withheld)).select_related(*related).defer("histogram")


def choose_samples(evaluation: Evaluation, names: Iterable[str], user: User) -> list[Entry]:
    """The named samples or, with none, the first of each situation in turn, whatever they score."""
    if not (wanted := list(dict.fromkeys(filter(None, map(str.strip, names))))):
        rows = visible_results(evaluation, user).values_list("entry__name", "entry__tagset__text")
        groups = defaultdict(list)
        for name, tags in sorted(rows):
            groups[TagSet(text=tags).tags.get("situation", "")].append(name)
        in_turn = chain.from_iterable(zip_longest(*groups.values()))
        wanted = list(filter(None, in_turn))[:USUAL_SAMPLES]
    if len(wanted) > MOST_SAMPLES:
        raise UserError(f"A figure holds at most {MOST_SAMPLES} samples.")
    known = {fold(name): pk for name, pk in evaluation.entries().values_list("name", "pk")}
    if missing := [name for name in wanted if fold(name) not in known]:
        raise UserError(f'No sample called "{missing[0]}" was scored on {evaluation.data}.')
    ids = [known[fold(name)] for name in wanted]
    entries = evaluation.entries().in_bulk(ids)
    require_sight(user, [entry.sample_id for entry in entries.values()])
    return [entries[pk] for pk in ids]


def results_by_entry(
    evaluations: Sequence[Evaluation], entries: Sequence[Entry]
) -> list[list[ImageResult]]:
    """For each entry, each evaluation's result."""
    if len(evaluations) > MOST_METHODS:
        raise UserError(f"A figure holds at most {MOST_METHODS} methods.")
    rows = ImageResult.objects.filter(evaluation__in=evaluations, entry__in=entries)
    found = {(row.entry_id, row.evaluation_id): row for row in rows.defer("histogram")}
    for entry, evaluation in product(entries, evaluations):
        found[entry.pk, evaluation.pk].entry = entry  # It has its pixels' rows loaded.
    return [[found[entry.pk, each.pk] for each in evaluations] for entry in entries]


def side_by_side(evaluations: Sequence[Evaluation], entries: Sequence[Entry], format: str) -> bytes:
    """SVG or PDF: each sample's views and truth, then each method's map."""
    from modeling.evaluating.figures import Panel, picture_figure

    views = [
        Panel("RGB", [_view(entry, "rgb") for entry in entries]),
        Panel("NIR", [_view(e, "nir") if e.revision.scene().has_nir else None for e in entries]),
        Panel(
            "Ground truth", [shrink(_mask(e), SIDE) if e.ground_truth else None for e in entries]
        ),
        Panel("Fixations", [gaze_picture(e) if e.fixations else None for e in entries]),
    ]
    panels = [panel for panel in views if any(each is not None for each in panel.pictures)]
    columns = zip(*results_by_entry(evaluations, entries), strict=True)
    for evaluation, results in zip(evaluations, columns, strict=True):
        maps = [_stretched(result) for result in results]
        panels.append(Panel(evaluation.label, maps, evaluation.marks))
    first = evaluations[0]
    source = Source.of([first.version], [])._replace(conventions=_MAPS)
    names = [entry.name for entry in entries]
    return picture_figure(f"Sample results on {first.data}", names, panels, source, format)


def _stretched(result: ImageResult) -> np.ndarray:
    saliency = on_grid(stored_map(result.sha256), shape_of(result.entry))
    values = stretched_levels(np.bincount(saliency.ravel(), minlength=256))
    return shrink(cv2.LUT(saliency, np.rint(values * 255).astype(np.uint8)), SIDE)


def _view(entry: Entry, name: str) -> np.ndarray:
    return render(entry.revision.scene(), View(name), max_side=SIDE)


def _mask(entry: Entry) -> np.ndarray:
    assert entry.ground_truth is not None
    return binary(entry.ground_truth.mask.labels())


def _density(entry: Entry) -> np.ndarray:
    assert entry.fixations is not None
    density = entry.fixations.density(shape_of(entry))
    return (density * (255 / (density.max() or 1))).astype(np.uint8)
