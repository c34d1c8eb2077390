"""Reading all that an export needs, from rows that never change."""

from collections import defaultdict
from typing import Any

from django.db.models import Q

from datasets.formats.exports.contents import FORMAT, FrozenSample, Gaze
from datasets.models import GroundTruth, Mask, TagSet, Version


def header_of(version: Version) -> dict[str, Any]:
    """The top of its manifest, with the dataset's name as it was when it was frozen."""
    return {
        "format": FORMAT,
        "version": f"{version.about['name']}@{version.number}",
        "synthetic": version.about["synthetic"],
        "frozen_at": version.created_at.isoformat(timespec="seconds"),
        "purged_at": version.purged_at and version.purged_at.isoformat(timespec="seconds"),
        "split": {key: value for key, value in version.split.items() if key != "since"},
        **{
            field: getattr(version, field)
            for field in (
                *("number", "hash", "ratio", "seed", "fold", "notes", "about"),
                *("counts", "labelled", "gazed", "warnings", "leaks"),
            )
        },
    }


def samples_of(version: Version) -> list[FrozenSample]:
    """In name order, whatever the database's collation."""
    rows = version.entries.values_list(
        *("name", "subset", "revision__spec", "tagset__text", "revision__originals"),
        *("ground_truth", "ground_truth__mask__sha256", "ground_truth__method"),
        *("ground_truth__soft_map", "ground_truth__original"),
        *("fixations__frozen_sha256", "fixations__sha256", "fixations__sigma"),
    )
    raters = _raters(version)
    samples = [
        FrozenSample(
            *(name, subset, spec, TagSet.decode(tags), originals),
            *(mask, method or "", soft or "", original, raters.get(truth, {})),
            Gaze(*gaze) if gaze[0] else None,
        )
        for name, subset, spec, tags, originals, truth, mask, method, soft, original, *gaze in rows
    ]
    return sorted(samples, key=lambda sample: sample.name)


def _raters(version: Version) -> dict[int, dict[str, str]]:
    """By ground truth: the hash of each person's mask among its inputs, under a pseudonym.

    People are numbered as they first drew, so the numbers say nothing of their accounts.
    """
    inputs = GroundTruth.inputs.through.objects.filter(
        Q(mask__author__isnull=False) | Q(mask__signature__isnull=False),
        groundtruth__in=version.entries.values("ground_truth"),
        mask__origin__in=[Mask.Origin.DRAWN, Mask.Origin.IMPORTED],
    )
    fields = ("groundtruth", "mask__author", "mask__signature__rater", "mask__sha256")
    rows = list(inputs.order_by("mask").values_list(*fields))
    taken = max((int(row[2].removeprefix("rater-")) for row in rows if row[2]), default=0)
    numbers: dict[int, int] = {}
    raters: dict[int, dict[str, str]] = defaultdict(dict)
    for truth, author, signed, sha256 in rows:
        rater = signed or f"rater-{numbers.setdefault(author, taken + len(numbers) + 1)}"
        raters[truth][rater] = sha256
    return {truth: dict(sorted(masks.items())) for truth, masks in raters.items()}
