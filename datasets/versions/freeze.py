"""Making a version of a dataset as it stands."""

from collections import Counter
from typing import Any

from django.db.models import Max

from datasets.activity import start_job
from datasets.models import Alignment, Dataset, Entry, TagSet, Version
from datasets.versions import manifest
from datasets.versions.split import SUBSETS, parse_ratio, split
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job

DEFAULT_RATIO = "5:1:4"
LARGEST_SEED = 2**63 - 1


def start_freeze(
    dataset: Dataset,
    ratio: str = DEFAULT_RATIO,
    seed: int = 0,
    *,
    unlabelled: bool | None = None,
    notes: str = "",
    members: dict[str, str] | None = None,
    resplit: bool = False,
    user: User | None = None,
    foreground: bool = False,
) -> Job:
    """Samples without ground truth join if `unlabelled`; by default, only if no sample has any."""
    parse_ratio(ratio)
    if not 0 <= seed <= LARGEST_SEED:
        raise UserError(f"The seed must be from 0 to {LARGEST_SEED}.")
    samples = dataset.samples.filter(archived=False)
    if not samples.exists():
        raise UserError(f"{dataset} has no samples to freeze.")
    any_labelled = samples.exclude(ground_truth=None, fixations=None).exists()
    if unlabelled is False and not any_labelled:
        raise UserError(f"No sample of {dataset} has ground truth. Include the unlabelled ones.")
    params = {
        "dataset_id": dataset.pk,
        "ratio": "".join(ratio.split()).replace("/", ":"),
        "seed": seed,
        "unlabelled": bool(unlabelled) or not any_labelled,
        "notes": notes,
        "members": members,
    }
    title = f"Freeze {dataset}"
    return start_job([dataset], f"{__name__}.run", title, params, user=user, foreground=foreground)


def run(
    job: JobContext,
    dataset_id: int,
    ratio: str,
    seed: int,
    unlabelled: bool,
    notes: str,
    members: dict[str, str] | None,
) -> None:
    dataset = Dataset.objects.get(pk=dataset_id)
    job.progress(0, 3, "Reading the samples")
    # One query, so that the version is of one moment even while people work.
    everything = list(
        dataset.samples.filter(archived=False).values(
            *("pk", "name", "kind", "alignment", "current", "ground_truth", "tagset"),
            *("current__spec", "ground_truth__mask__sha256", "tagset__text"),
            *("fixations", "fixations__frozen_sha256", "fixations__sigma"),
        )
    )
    rows = [row for row in everything if unlabelled or row["ground_truth"] or row["fixations"]]
    if members:
        rows = [row for row in everything if row["name"] in members]
    if not rows:
        raise UserError(f"{dataset} has no samples to freeze.")

    job.progress(1, 3, "Splitting")
    tags = {text: TagSet.decode(text) for text in {row["tagset__text"] for row in rows}}
    strata = {
        row["name"]: f"{bool(row['ground_truth'])} {tags[row['tagset__text']].get('situation')}"
        for row in rows
    }
    subsets = members or split(strata, parse_ratio(ratio), seed)
    digest = manifest.version_hash(
        manifest.record(
            row["name"],
            subsets[row["name"]],
            row["current__spec"],
            row["ground_truth__mask__sha256"],
            tags[row["tagset__text"]],
            row["fixations"] and (row["fixations__frozen_sha256"], row["fixations__sigma"]),
        )
        for row in rows
    )
    version = Version(
        dataset=dataset,
        hash=digest,
        ratio=ratio,
        seed=seed,
        notes=notes,
        counts=_by_subset(list(subsets.values())),
        labelled=_by_subset([subsets[row["name"]] for row in rows if row["ground_truth"]]),
        gazed=_by_subset([subsets[row["name"]] for row in rows if row["fixations"]]),
        kinds=Counter(row["kind"] for row in rows),
        created_by=job.job.created_by,
    )
    entries = [
        Entry(
            version=version,
            name=row["name"],
            subset=subsets[row["name"]],
            sample_id=row["pk"],
            revision_id=row["current"],
            ground_truth_id=row["ground_truth"],
            fixations_id=row["fixations"],
            tagset_id=row["tagset"],
        )
        for row in rows
    ]
    if left_out := len(everything) - len(rows):
        job.log(f"Samples left out for lack of ground truth: {left_out:,}.")
    if off := sum(row["alignment"] == Alignment.OFF for row in rows):
        job.log(f"Samples frozen with views that look misaligned: {off:,}.")

    job.progress(2, 3, "Saving")
    with job.atomic():
        version.number = (dataset.versions.aggregate(last=Max("number"))["last"] or 0) + 1
        version.save()
        Entry.objects.bulk_create(entries)
        job.finish(_result(version) | {"left_out": left_out})


def _by_subset(subsets: list[str]) -> dict[str, int]:
    return {subset: subsets.count(subset) for subset in SUBSETS}


def _result(version: Version) -> dict[str, Any]:
    return {
        "version": str(version),
        "hash": version.hash,
        "counts": version.counts,
        "labelled": version.labelled,
        "url": version.get_absolute_url(),
    }
