"""Estimating and accepting alignments.

A pair's NIR view, or a cube's other bands, move onto the sample's grid. The grid itself never
does, so no mask moves; and accepting appends a revision, so no version changes.
"""

import copy
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from datasets import curation
from datasets.activity import start_job
from datasets.filters import SampleFilter
from datasets.imaging import registration
from datasets.imaging.alignment import Alignment as Estimate
from datasets.imaging.planes import NIR
from datasets.imaging.spec import Matrix
from datasets.models import Alignment, AlignmentProposal, Dataset, Revision, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job
from msod_site.parallel import in_threads

RIG_EXAMPLES = 12


def alignable(samples: QuerySet[Sample]) -> QuerySet[Sample]:
    return samples.exclude(kind="rgb")


def start_estimate(
    dataset: Dataset, user: User, query: str = "", *, rig: bool = False, only: Sample | None = None
) -> Job:
    """Propose an alignment for each sample that matches a filter, or for `only` one."""
    if not only and not alignable(SampleFilter(dataset, query).samples()).exists():
        raise UserError("No pair or cube matches the filter.")
    params = {"dataset_id": dataset.pk, "query": query, "rig": rig, "only": only and only.pk}
    title = f"Estimate the alignment of {only or ('a rig' if rig else 'each sample')}"
    return start_job([dataset], f"{__name__}.estimate", title, params, user=user)


def estimate(
    job: JobContext, dataset_id: int, query: str, rig: bool, only: int | None
) -> dict[str, Any]:
    dataset = Dataset.objects.get(pk=dataset_id)
    chosen = dataset.samples.filter(pk=only) if only else SampleFilter(dataset, query).samples()
    revisions = [sample.revision for sample in alignable(chosen).select_related("current")]
    proposals = _per_rig(job, revisions) if rig else _per_sample(job, revisions)
    for revision, found, shift in proposals:
        fields = {
            "matrices": {band: one.matrix.tolist() for band, one in found.items()},
            "confident": all(one.confident for one in found.values()),
            "shift": shift,
            "for_rig": rig,
        }
        with job.atomic():
            AlignmentProposal.objects.update_or_create(revision=revision, defaults=fields)
    if only:
        return {"url": reverse("datasets:align", args=[dataset_id, only])}
    return {"url": f"{reverse('datasets:alignment', args=[dataset_id])}?{query}"}


_Proposed = tuple[Revision, dict[int, Estimate], float]


def _per_sample(
    job: JobContext, revisions: list[Revision], rig: bool = False
) -> Iterator[_Proposed]:
    def work(revision: Revision) -> _Proposed:
        scene = revision.scene()
        found = registration.estimate_bands(scene, for_rig=rig)
        return revision, found, registration.largest_shift(scene, found)

    job.progress(0, 1, "Estimating")
    for done, proposed in enumerate(in_threads(work, revisions), 1):
        job.progress(done, len(revisions), "Estimating")
        yield proposed


def _per_rig(job: JobContext, revisions: list[Revision]) -> Iterator[_Proposed]:
    """Samples whose views have other sizes came from another rig, and get its transform."""
    rigs = defaultdict(list)
    layouts = in_threads(lambda revision: registration.layout(revision.scene()), revisions)
    for done, layout in enumerate(layouts):
        job.progress(done, len(revisions), "Sorting by camera")
        rigs[layout].append(revisions[done])
    for members in rigs.values():
        examples = members[:: -(-len(members) // RIG_EXAMPLES)]
        each = [found for _, found, _ in _per_sample(job, examples, rig=True)]
        scene = members[0].scene()
        found = registration.combine_bands(scene, each)
        shift = registration.largest_shift(scene, found)
        yield from ((revision, found, shift) for revision in members)


@transaction.atomic
def accept(revision: Revision, matrices: dict[int, Matrix | None], user: User | None) -> None:
    """Use these transforms, by band; None means as captured. Other bands stay as they are."""
    spec = copy.deepcopy(revision.spec)
    movable = registration.movable_bands(revision.scene())
    for band, matrix in matrices.items():
        if band not in movable:
            raise UserError(f"Band {band + 1} can't be moved: it defines the sample's grid.")
        if matrix is not None:
            _check(matrix)
    if spec["kind"] == "cube":
        settings = spec.setdefault("cube", {})
        present = settings.pop("band_alignment", None) or [None] * spec["bands"]
        if any(merged := [matrices.get(band, old) for band, old in enumerate(present)]):
            settings["band_alignment"] = merged
        if not settings:
            del spec["cube"]
    elif matrix := matrices.get(NIR, spec.get("alignment")):
        spec["alignment"] = matrix
    else:
        spec.pop("alignment", None)
    curation.revise(revision, spec, "Aligned", user)
    AlignmentProposal.objects.filter(revision=revision).delete()
    Sample.objects.filter(pk=revision.sample_id).update(alignment=Alignment.ACCEPTED)


def proposed(revision: Revision) -> dict[int, Matrix | None]:
    proposal = getattr(revision, "proposal", None)
    return {int(band): matrix for band, matrix in proposal.matrices.items()} if proposal else {}


def start_accepting(dataset: Dataset, user: User, query: str) -> Job:
    params = {"dataset_id": dataset.pk, "query": query}
    title = "Accept the confident alignments"
    return start_job([dataset], f"{__name__}.accept_confident", title, params, user=user)


def accept_confident(job: JobContext, dataset_id: int, query: str) -> dict[str, Any]:
    samples = SampleFilter(Dataset.objects.get(pk=dataset_id), query).samples()
    sure = list(
        samples.filter(current__proposal__confident=True).select_related("current__proposal")
    )
    for done, sample in enumerate(sure):
        job.progress(done, len(sure), f"Aligning {sample}")
        with job.atomic():
            accept(sample.revision, proposed(sample.revision), job.job.created_by)
    return {"url": f"{reverse('datasets:alignment', args=[dataset_id])}?{query}"}


def _check(matrix: Matrix) -> None:
    try:
        array = np.array(matrix, float)
    except TypeError, ValueError, OverflowError:
        array = np.zeros(0)
    if array.shape != (3, 3) or not (abs(array) < 1e7).all() or abs(np.linalg.det(array)) < 1e-6:
        raise UserError("An alignment must be an invertible 3×3 matrix.")
