"""Pseudonyms, and how a dataset's observers compare."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Avg, Count, QuerySet

from annotation.gaze import consistency
from annotation.gaze.geometry import assumed_degree
from annotation.gaze.matching import spelling
from annotation.models import Consistency, GazeStudy, Observer
from datasets.models import Dataset, FixationSet, Sample
from datasets.names import fold
from msod_site.errors import UserError
from msod_site.storage import cache

_SUMMARIES_AT_ONCE = 200
_Summary = dict[str, list[Any]]
"""As `Consistency.observers`."""


@dataclass
class Standing:
    pseudonym: str
    samples: int = 0
    fixations: int = 0
    seconds: float = 0
    score: float | None = None
    outlier: bool = False


@dataclass
class Overview:
    samples: int
    pending: int
    """Samples that the rest does not count yet."""
    score: float | None
    standings: list[Standing]


def study_of(dataset: Dataset) -> GazeStudy:
    return GazeStudy.objects.get_or_create(dataset=dataset)[0]


def gazed(dataset: Dataset) -> QuerySet[Sample]:
    """The samples that have fixations."""
    return dataset.samples.filter(fixations__isnull=False, archived=False)


def degree_of(sample: Sample) -> tuple[float, bool]:
    """Its pixels to one degree of visual angle, and whether an import said so."""
    given = sample.viewings.aggregate(mean=Avg("degree"))["mean"]
    return given or assumed_degree(sample.height, sample.width), given is not None


def identify(dataset: Dataset, names: Iterable[str], group: str) -> dict[str, Observer]:
    """By the export's name. One who is not known yet is unsaved, and has no pseudonym."""
    salt = study_of(dataset).salt
    known, found = {observer.key: observer for observer in dataset.observers.all()}, {}
    for name in names:
        key = _digest(salt, f"{fold(group.strip())}\n{spelling(name)}")
        new = Observer(dataset=dataset, key=key, search_key=_search_key(salt, name))
        found[name] = known.setdefault(key, new)
    return found


def name_newcomers(dataset: Dataset, newcomers: Iterable[Observer]) -> None:
    """Give each a pseudonym that nobody has had. Their order says nothing of their names."""
    taken = {*dataset.observers.values_list("pseudonym", flat=True)}
    sets = FixationSet.objects.filter(sample__dataset=dataset)
    for seen in _summaries(sets):
        taken |= seen.keys()
    free = (name for number in count(1) if (name := f"O{number:02}") not in taken)
    for observer in sorted(newcomers, key=lambda observer: observer.key):
        observer.pseudonym = next(free)


def find_observers(dataset: Dataset, name: str) -> list[Observer]:
    """Those whom an export called this, in any group."""
    key = _search_key(study_of(dataset).salt, name)
    return list(dataset.observers.filter(search_key=key).order_by("pk"))


@transaction.atomic
def leave_out(dataset: Dataset, pseudonym: str, left_out: bool = True) -> None:
    """Have the rule ignore an observer, or heed them again. Their fixations stay."""
    if left_out:
        require_known(dataset, pseudonym)
    study = study_of(dataset)
    others = set(study.left_out) - {pseudonym}
    study.left_out = sorted(others | {pseudonym} if left_out else others)
    study.save(update_fields=["left_out"])


def require_known(dataset: Dataset, pseudonym: str) -> None:
    if dataset.observers.filter(pseudonym=pseudonym).exists():
        return
    sets = FixationSet.objects.filter(sample__dataset=dataset)
    if not any(pseudonym in seen for seen in _summaries(sets)):
        raise UserError(f'{dataset} has no observer "{pseudonym[:80]}".')


def overview(dataset: Dataset) -> Overview:
    """The standings read every sample's scores, so they are kept until any of those changes."""
    samples = gazed(dataset)
    sets = FixationSet.objects.filter(pk__in=samples.values("fixations"))
    totals = _totals(samples)
    if totals["scored"] < totals["all"]:
        summarise_missing(sets, _SUMMARIES_AT_ONCE)
        totals = _totals(samples)

    def make() -> bytes:
        return json.dumps([asdict(one) for one in standings(_scores(sets))]).encode()

    rows = samples.filter(fixations__consistency__isnull=False)
    state = sorted(rows.values_list("fixations__consistency__pk", flat=True))
    key = f"gaze standings {study_of(dataset).salt} {totals} {state}"
    kept = json.loads(cache.fetch(key, make))
    pending = totals["all"] - totals["scored"]
    return Overview(totals["all"], pending, totals["score"], [Standing(**one) for one in kept])


def _totals(samples: QuerySet[Sample]) -> dict[str, Any]:
    row = "fixations__consistency"
    return samples.aggregate(all=Count("pk"), scored=Count(row), score=Avg(f"{row}__score"))


def _scores(sets: QuerySet[FixationSet]) -> Iterable[_Summary]:
    return Consistency.objects.filter(fixations__in=sets).values_list("observers", flat=True)


def _summaries(sets: QuerySet[FixationSet]) -> Iterable[_Summary]:
    summarise_missing(sets)
    return _scores(sets)


def summarise_missing(sets: QuerySet[FixationSet], most: int | None = None) -> None:
    """Call outside a transaction."""
    missing = sets.filter(consistency=None).select_related("sample")[:most]
    made = [(stored, summarise(stored)) for stored in missing]
    if made:
        with transaction.atomic():
            # A purge may have changed a set meanwhile.
            now = set(sets.filter(consistency=None).values_list("pk", "sha256"))
            rows = [row for stored, row in made if (stored.pk, stored.sha256) in now]
            Consistency.objects.bulk_create(rows, ignore_conflicts=True)


def summarise(stored: FixationSet) -> Consistency:
    points, sample = stored.points(), stored.sample
    scores = consistency.leave_one_out(points, (sample.height, sample.width), stored.sigma)
    names, which, counts = np.unique(points.observer, return_inverse=True, return_counts=True)
    columns = names.tolist(), counts.tolist(), np.bincount(which, points.duration_ms).tolist()
    return Consistency(
        fixations=stored,
        score=float(np.mean(list(scores.values()))) if scores else None,
        observers={name: [n, ms, scores.get(name)] for name, n, ms in zip(*columns, strict=True)},
    )


def standings(summaries: Iterable[_Summary]) -> list[Standing]:
    """Each observer of these sets, by pseudonym."""
    found: dict[str, Standing] = {}
    by_observer, by_sample = defaultdict(list), []
    for summary in summaries:
        by_sample.append({name: nss for name, (*_, nss) in summary.items() if nss is not None})
        for name, (fixations, milliseconds, score) in summary.items():
            standing = found[name] = found.get(name) or Standing(name)
            standing.samples += 1
            standing.fixations += fixations
            standing.seconds += milliseconds / 1000
            if score is not None:
                by_observer[name].append(score)
    outliers = consistency.outliers(by_sample)
    for name, scores in by_observer.items():
        found[name].score, found[name].outlier = float(np.mean(scores)), name in outliers
    return [found[name] for name in sorted(found, key=lambda name: (len(name), name))]


def _search_key(salt: str, name: str) -> str:
    """Without the folders that an observer named after a file may carry."""
    return _digest(salt, spelling(name.strip().rpartition("/")[2]))


def _digest(salt: str, text: str) -> str:
    data = text.encode(errors="replace")
    return hashlib.blake2b(data, digest_size=16, key=salt.encode()).hexdigest()
