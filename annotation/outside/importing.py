"""Storing labels as ground truth, or as one annotator's work."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction
from django.urls import reverse

from annotation import bulk
from annotation.outside import checking, raters, sources
from annotation.outside.matching import Names, Pair, on_the_grid
from datasets import truth
from datasets.activity import start_job
from datasets.formats.labels.drawings import Drawing, class_name
from datasets.formats.listing import Problem
from datasets.models import Dataset, GroundTruth, Mask, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job, Status
from msod_site.parallel import in_threads

FUNCTION = f"{__name__}.run"
CHUNK = 48
OUTCOMES = ("added", "unchanged", "kept", "empty")


@dataclass(frozen=True)
class Choice:
    set: str = ""
    """Which of the sets that were found. May be left out if there is one."""
    classes: list[str] | None = None
    """The salient ones. None: all but backgrounds, stuff and boxes."""
    annotator: str = ""
    """Whose work it is. Without a name, it is ground truth."""
    replace: bool = False
    """Whether it may take the place of ground truth, which stays in the history."""
    empty: bool = False
    """Whether an image with none of the classes means "nothing salient"."""


class _Made(NamedTuple):
    mask: Mask
    """Stored, and not yet saved."""
    image: str
    note: str


def start_import(dataset: Dataset, check: Job, choice: Choice, user: User | None) -> Job:
    """Import what a finished `checking.start_check` found."""
    ours = check.function == checking.FUNCTION and check.params["dataset_id"] == dataset.pk
    if not ours or check.status != Status.DONE:
        raise UserError("Wait until the labels have been checked.")
    sets = {each["name"]: each for each in check.result["sets"]}
    _salient(choice, sets[_set_name(choice, sets)]["classes"])
    return _start(dataset, check.params["source"], choice, user)


def import_path(dataset: Dataset, path: Path, choice: Choice) -> Job:
    """A job for `foreground.run`, for someone who can already read this machine's files."""
    path = path.expanduser().absolute()
    source = sources.Source(name=path.name, path=str(path))
    return _start(dataset, source, choice, None, foreground=True)


@transaction.atomic
def _start(
    dataset: Dataset, source: sources.Source, choice: Choice, user: User | None, **options: bool
) -> Job:
    author = raters.named(dataset, choice.annotator).pk if choice.annotator else None
    params = {"dataset_id": dataset.pk, "source": source, "choice": asdict(choice)}
    title = f"Import the labels in {source['name']}"
    return start_job([dataset], FUNCTION, title, params | {"author": author}, user=user, **options)


def _set_name(choice: Choice, names: Collection[str]) -> str:
    if choice.set in names or (not choice.set and len(names) == 1):
        return choice.set or next(iter(names))
    raise UserError(f"Choose one set of labels (--set) from: {'; '.join(names)}.")


def _salient(choice: Choice, found: list[dict[str, Any]]) -> set[str]:
    names = [each["name"] for each in found]
    usual = [each["name"] for each in found if each["salient"]]
    chosen = set(usual if choice.classes is None else map(class_name, choice.classes))
    listed = ", ".join(names[:50])
    if unknown := sorted(chosen - set(names)):
        raise UserError(f"No image has the class “{unknown[0]}”. The classes are: {listed}.")
    if names and not chosen:
        raise UserError(f"Choose the classes that are salient, from: {listed}.")
    return chosen


def run(
    job: JobContext,
    dataset_id: int,
    source: sources.Source,
    choice: dict[str, Any],
    author: int | None,
) -> dict[str, Any]:
    chosen, counts = Choice(**choice), Counter(dict.fromkeys(OUTCOMES, 0))
    person = User.objects.get(pk=author) if author else None
    with sources.opened(source, job) as found:
        sets = found.sets()
        drawings = sets[_set_name(chosen, sets)]
        classes = _salient(chosen, checking.count_classes(drawings))
        pairs, unmatched = Names(Dataset.objects.get(pk=dataset_id)).match(drawings)
        problems = found.problems + unmatched
        draw = partial(_mask, classes=classes, author=person, empty=chosen.empty)
        for done in range(0, len(pairs), CHUNK):
            job.progress(done, len(pairs), "Importing masks")
            work, made = list(_with_samples(pairs[done : done + CHUNK])), []
            for (drawing, _), mask in zip(work, in_threads(draw, work), strict=True):
                if isinstance(mask, UserError):
                    problems.append(Problem(drawing.image, str(mask)))
                elif mask is None:
                    counts["empty"] += 1
                else:
                    made.append(_Made(mask, drawing.image, _note(drawing, classes)))
            with job.atomic():
                if person:
                    counts.update(_as_work(made, job.job.created_by, problems))
                else:
                    counts.update(_as_truth(made, job.job.created_by, chosen.replace))
    return {
        **counts,
        "classes": sorted(classes),
        "problem_count": len(problems),
        "problems": [problem._asdict() for problem in problems[: checking.MOST_PROBLEMS]],
        "url": reverse("annotation:label_import", args=[dataset_id, job.job.pk]),
    }


def _with_samples(pairs: list[Pair]) -> Iterator[tuple[Drawing, Sample]]:
    samples = Sample.objects.select_related("current", "dataset").in_bulk([pk for _, pk in pairs])
    return ((drawing, samples[pk]) for drawing, pk in pairs if pk in samples)


def _mask(
    pair: tuple[Drawing, Sample], classes: set[str], author: User | None, empty: bool
) -> Mask | UserError | None:
    """None if nothing in it is salient, and that is not to count as an answer."""
    drawing, sample = pair
    try:
        labels = on_the_grid(drawing.labels(classes), drawing, sample)
        if empty or labels.any():
            return truth.store_mask(sample, labels, Mask.Origin.IMPORTED, author)
    except UserError as error:
        return error
    return None


def _note(drawing: Drawing, classes: set[str]) -> str:
    present = sorted(classes & {region.label for region in drawing.regions})
    return f"From {drawing.file} ({drawing.format}): {', '.join(present) or 'nothing salient'}."


def _as_work(made: list[_Made], user: User | None, problems: list[Problem]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for mask, image, note in made:
        try:
            counts["added" if raters.hand_in(mask, note, user) else "unchanged"] += 1
        except UserError as error:
            problems.append(Problem(image, str(error)))
    return counts


def _as_truth(made: list[_Made], user: User | None, replace: bool) -> Counter[str]:
    samples = Sample.objects.filter(pk__in=[one.mask.sample_id for one in made])
    current = dict(samples.values_list("pk", "ground_truth__mask__sha256"))
    earlier = set(samples.values_list("pk", "truths__mask__sha256"))
    counts: Counter[str] = Counter()
    truths = []
    for mask, _, note in made:
        if current[mask.sample_id] == mask.sha256:
            counts["unchanged"] += 1
        # A mask that a reviewer withdrew must not come back with the next import of its file.
        elif not replace and (current[mask.sample_id] or (mask.sample_id, mask.sha256) in earlier):
            counts["kept"] += 1
        else:
            counts["added"] += 1
            fields = {"method": "imported", "note": note, "created_by": user}
            truths.append(GroundTruth(sample=mask.sample, mask=mask, **fields))
    truth.append_all(truths, (f"New ground truth (imported). {one.note}" for one in truths))
    bulk.set_each(Sample, "ground_truth_id", [(one.pk, one.sample_id) for one in truths])
    return counts
