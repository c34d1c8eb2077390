"""A version's pseudo-NIR images, as a synthetic dataset of their own that people can browse."""

from typing import Any

from django.db import transaction

from datasets import members, tags, truth
from datasets.access import require_sight
from datasets.activity import start_job
from datasets.catalogue import LONGEST_NAME, create_dataset
from datasets.formats.images import encode_png
from datasets.formats.refusals import naming
from datasets.models import Alignment, Dataset, Entry, Mask, Revision, Role, Sample, Version
from datasets.names import fold, unique_names
from datasets.versions.freeze import start_freeze
from datasets.versions.manifest import entries_of
from modeling.catalogue import authorise, check_kind
from modeling.models import TrainedModel
from modeling.models.runs import PseudoVersion
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Queue
from msod_site.storage import blobs


@transaction.atomic
def start_pseudo(
    source: Version, translator: TrainedModel, user: User | None = None
) -> PseudoVersion:
    """Queue the copy, or return the one that there is. It has the source's masks and subsets."""
    authorise(user, [source], [translator])
    check_kind(translator, TrainedModel.Kind.TRANSLATOR)
    if not source.kinds.get("rgb"):
        raise UserError(f"Every sample of {source} has more than RGB, so none needs pseudo-NIR.")
    if user is not None:
        require_sight(user, source.entries.values_list("sample", flat=True))
    made = PseudoVersion.objects.filter(source=source, translator=translator).first()
    if made is None:
        made = PseudoVersion(
            source=source, translator=translator, dataset=_home(source, translator)
        )
        title, datasets = f"Make pseudo-NIR for {source}", [source.dataset, made.dataset]
        params = {"dataset_id": made.dataset.pk}
        made.job = start_job(datasets, f"{__name__}.run", title, params, queue=Queue.GPU, user=user)
        made.save()
    if user is not None:
        members.grant(made.dataset, user, Role.ADMIN, user)
    lifecycle.retry(made.job)
    return made


def _home(source: Version, translator: TrainedModel) -> Dataset:
    """Its members are those who could already see the source's masks and use the translator."""
    ending = f" pseudo-NIR {translator}"
    wanted = (source.dataset.name[: max(LONGEST_NAME - len(ending), 20)] + ending)[
        : LONGEST_NAME - 4
    ]
    (name,) = unique_names([("", wanted)], set(Dataset.objects.values_list("key", flat=True)))
    about = f"{source}, with NIR views that {translator} generated. They were never captured."
    dataset = create_dataset(name, about, synthetic=True)
    dataset.licence, dataset.citation = source.dataset.licence, source.dataset.citation
    dataset.save()
    for facet, values in tags.vocabulary(source.dataset).items():
        tags.add_values(dataset, facet, values)
    people = source.dataset.memberships.filter(role__gte=Role.REVIEWER)
    people = people.exclude(user__blindfolds__sample__dataset=source.dataset)
    for other in translator.run.job.datasets.all():
        people = people.filter(
            user__in=other.memberships.filter(role__gte=Role.REVIEWER).values("user")
        )
    for membership in people:
        members.grant(dataset, membership.user, Role(membership.role))
    return dataset


def run(job: JobContext, dataset_id: int) -> dict[str, Any]:
    made = PseudoVersion.objects.get(dataset=dataset_id)
    entries = list(entries_of(made.source).select_related("sample"))
    copied = set(made.dataset.samples.values_list("name", flat=True))
    if todo := [entry for entry in entries if entry.name not in copied]:
        _translate(job, made, todo)
    with job.atomic():
        freezing = job.job.children.first() or start_freeze(
            made.dataset,
            members={entry.name: entry.subset for entry in entries},
            unlabelled=True,
            notes=made.dataset.description,
            user=job.job.created_by,
        )
    job.wait_for([freezing])
    with job.atomic():
        made.version = made.dataset.versions.earliest("number")
        made.save()
    return {"version": str(made.version), "url": made.dataset.get_absolute_url()}


def _translate(job: JobContext, made: PseudoVersion, entries: list[Entry]) -> None:
    from modeling.training.predictors import load_translator

    translator = load_translator(blobs.local_path(made.translator.sha256))
    for done, entry in enumerate(entries):
        job.progress(done, len(entries), "Making pseudo-NIR")
        old = entry.revision
        revision = Revision(
            spec=old.spec, originals=old.originals, fingerprints=old.fingerprints, reason="Copied"
        )
        if old.spec["kind"] == "rgb":
            with naming(entry.name):
                png = encode_png(translator.predict(old.scene()))
            nir = {"slot": "nir", "name": f"{entry.name}_pseudo-nir.png", "bytes": len(png)}
            nir["sha256"] = sha256 = blobs.put_bytes(png)
            revision.spec = old.spec.copy()
            revision.spec.update({"kind": "pair", "bands": 4})
            revision.spec["files"] = old.spec["files"] | {"nir": sha256}
            revision.originals = [*old.originals, nir]
            revision.reason = f"Synthetic NIR by {made.translator}"
        with job.atomic():
            _copy(entry, revision, made.dataset)


def _copy(entry: Entry, revision: Revision, dataset: Dataset) -> None:
    sample = revision.sample = Sample.objects.create(
        dataset=dataset,
        name=entry.name,
        key=fold(entry.name),
        stem=fold(entry.name),
        kind=revision.spec["kind"],
        height=revision.spec["height"],
        width=revision.spec["width"],
        tagset=entry.tagset,
        copy_of_id=entry.sample.copy_of_id or entry.sample_id,
        alignment=entry.sample.alignment or Alignment.ALIGNED,
    )
    revision.save()
    Sample.objects.filter(pk=sample.pk).update(current=revision)
    if entry.ground_truth:
        old = entry.ground_truth.mask
        mask = Mask(sample=sample, sha256=old.sha256, origin="imported", coverage=old.coverage)
        truth.set_ground_truth(mask, "imported", note=f"Copied from {entry.version}.")
