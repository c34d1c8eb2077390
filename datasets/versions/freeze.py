"""Making a version of a dataset as it stands."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from django.db import connection

from datasets import audit
from datasets.activity import start_job
from datasets.formats.exports.contents import record, version_hash
from datasets.formats.split_lists import SUBSETS, read_lists
from datasets.models import Dataset, Entry, Version
from datasets.versions.about import about
from datasets.versions.draft import Draft, chosen_samples, make_draft
from datasets.versions.rules import Choices, latest_version, resolve
from msod_site.accounts.models import User
from msod_site.allocation import without_collection
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job

EntryRow = tuple[str, str, int, int, int | None, int | None, int]
_ENTRY_FIELDS = ("name", "subset", "sample", "revision", "ground_truth", "fixations", "tagset")


def start_freeze(
    dataset: Dataset,
    ratio: str | None = None,
    seed: int | None = None,
    *,
    notes: str = "",
    user: User | None = None,
    foreground: bool = False,
    **others: Any,
) -> Job:
    """Queue a freeze. `others` are the rest of the fields of `Choices`."""
    choices = Choices(ratio, seed, **others)
    resolve(dataset, latest_version(dataset), choices)
    chosen_samples(dataset, choices)
    params = {"dataset_id": dataset.pk, "notes": notes, "choices": asdict(choices)}
    title = f"Freeze {dataset}"
    return start_job([dataset], f"{__name__}.run", title, params, user=user, foreground=foreground)


def members_of_lists(dataset: Dataset, files: Mapping[str, bytes]) -> dict[str, str]:
    """The `members` that published lists give. Each file's name says its subset."""
    samples = dataset.samples.filter(archived=False)
    return read_lists(files, samples.values_list("name", "folder", "stem"))


@without_collection()  # It would spend a fifth of a large freeze rereading rows.
def run(job: JobContext, dataset_id: int, notes: str, choices: dict[str, Any]) -> None:
    job.wait_for_turn(f"freeze {dataset_id}", "Waiting for another freeze to finish")
    dataset = Dataset.objects.get(pk=dataset_id)
    job.progress(0, 3, "Grouping and splitting the samples")
    draft = make_draft(dataset, Choices(**choices))
    for line in _remarks(draft):
        job.log(line)

    job.progress(1, 3, "Hashing")
    common = {"dataset": dataset, "notes": notes, "created_by": job.job.created_by}
    common |= {"about": about(dataset), "warnings": draft.warnings, "leaks": draft.leaks}
    folds = range(1, draft.rule.folds + 1) if draft.rule.folds else [0]
    made = [_build(draft, Version(fold=fold, **common, **draft.rule.stored())) for fold in folds]

    job.progress(2, 3, "Saving")
    with job.atomic():
        if latest_version(dataset) != draft.previous:
            raise UserError(f"{dataset} gained a version meanwhile. Freeze it again.")
        first = draft.previous.number + 1 if draft.previous else 1
        for number, (version, entries) in enumerate(made, first):
            version.number = number
            save_version(version, entries, f"Frozen, split {draft.rule}.")
        results = [describe(version) for version, _ in made]
        job.finish(
            results[0]
            | {"folds": results if draft.rule.folds else [], "warnings": draft.warnings}
            | {"left_out": draft.left_out, "kept": draft.kept}
        )


def save_version(version: Version, entries: Sequence[EntryRow], change: str) -> None:
    """Count and save a version's entries. Call inside a transaction."""
    version.counts = _by_subset(entry[1] for entry in entries)
    version.labelled = _by_subset(subset for _, subset, _, _, truth, _, _ in entries if truth)
    version.gazed = _by_subset(subset for _, subset, _, _, _, gaze, _ in entries if gaze)
    version.save()
    # `bulk_create` takes four times as long, and nobody else can write to SQLite meanwhile.
    quoted = connection.ops.quote_name
    fields: Any = map(Entry._meta.get_field, ("version", *_ENTRY_FIELDS))
    columns = [quoted(field.column) for field in fields]
    statement = (
        f"INSERT INTO {quoted(Entry._meta.db_table)} ({', '.join(columns)}) "
        f"VALUES ({', '.join(['%s'] * len(columns))})"
    )
    with connection.cursor() as cursor:
        cursor.executemany(statement, [(version.pk, *entry) for entry in entries])
    change = f"{change} Hash {version.hash}."
    audit.record(version.dataset_id, version.created_by, audit.Topic.VERSION, version, change)


def describe(version: Version) -> dict[str, Any]:
    return {
        "version": str(version),
        "hash": version.hash,
        "counts": version.counts,
        "labelled": version.labelled,
        "gazed": version.gazed,
        "url": version.get_absolute_url(),
    }


def _build(draft: Draft, version: Version) -> tuple[Version, list[EntryRow]]:
    subsets = draft.rule.subsets(version.fold)
    rows = [(row, subsets[draft.parts[row.name]]) for row in draft.rows]
    version.kinds = Counter(row.spec["kind"] for row in draft.rows)
    version.hash = version_hash(
        record(
            *(row.name, subset, row.spec, row.mask_sha256, row.tags),
            (row.fixations_sha256, row.sigma) if row.fixations else None,
        )
        for row, subset in rows
    )
    return version, [
        (row.name, subset, row.pk, row.revision, row.truth, row.fixations, row.tagset)
        for row, subset in rows
    ]


def _remarks(draft: Draft) -> list[str]:
    counts = {
        "Samples that stay in their subsets": draft.kept,
        "Samples kept together with their duplicates or their group": draft.grouped,
        "Samples left out for lack of ground truth": draft.left_out,
        "Samples frozen with views that look misaligned": draft.misaligned,
    }
    return [f"{what}: {count:,}." for what, count in counts.items() if count] + draft.warnings


def _by_subset(subsets: Iterable[str]) -> dict[str, int]:
    counts = Counter(subsets)
    return {subset: counts[subset] for subset in SUBSETS}
