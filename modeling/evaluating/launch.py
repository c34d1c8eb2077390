"""Starting evaluations. Pages, commands and studies all come through here.

    evaluation = start_evaluation(Method(detector="ft", mode="rgbn"), version)
    job.wait_for([evaluation.job])           # inside a job; a command uses `foreground.run`
    evaluation.refresh_from_db()
    evaluation.overall["max_f"], evaluation.overall["intervals"]["max_f"]
    evaluation.by_tag["situation"]["shadow"]["mask_nss"]
    evaluation.label, evaluation.marks, evaluation.scores().values("nss")

`modeling.metrics.catalogue` has the keys, and `modeling.metrics.scores` the arrays and the paired
test. Whatever can be checked without reading pixels is checked before a job is queued.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from django.db import transaction

from datasets.activity import start_job
from datasets.formats.refusals import naming
from datasets.imaging.spec import canonical_hash
from datasets.models import Entry, Subset, Version
from datasets.names import file_safe
from modeling.catalogue import authorise, require_admin
from modeling.detectors.catalogue import info_of
from modeling.detectors.detector import choose_form
from modeling.evaluating.maps import check_archive, clean_name, maps_for
from modeling.evaluating.methods import Method
from modeling.evaluating.scoring import REVISION
from modeling.models import Evaluation, TrainedModel
from modeling.training.examples import check_bands
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.models import UNSUCCESSFUL, Job, Queue
from msod_site.storage import blobs


def start_evaluation(
    method: Method,
    version: Version,
    *,
    subsets: Sequence[str] = ("test",),
    user: User | None = None,
    foreground: bool = False,
) -> Evaluation:
    """Queue the scoring of a method, or return the evaluation that is done or under way.

    With `foreground`, pass its job to `msod_site.jobs.foreground.run` in either case. A
    detector's "auto" becomes the form that it stands for, if that is one for all the samples.
    """
    (evaluation,) = start_evaluations(
        [method], version, subsets=subsets, user=user, foreground=foreground
    )
    return evaluation


def start_evaluations(
    methods: Iterable[Method],
    version: Version,
    *,
    subsets: Sequence[str] = ("test",),
    user: User | None = None,
    foreground: bool = False,
) -> list[Evaluation]:
    """`start_evaluation` for each method, or for none if one is refused."""
    require_admin(version.dataset, user)
    entries = entries_to_score(version, subsets)
    checked = [_checked(method, version, entries, user) for method in methods]
    with transaction.atomic():
        # The lock makes two people who press the button at once share one evaluation.
        version = Version.objects.select_for_update().get(pk=version.pk)
        return [_start(method, version, _joined(subsets), user, foreground) for method in checked]


def start_upload(
    name: str,
    archive: Path,
    filename: str,
    version: Version,
    *,
    subsets: Sequence[str] = ("test",),
    user: User | None = None,
) -> Job:
    """Queue a job that keeps the maps in a zip or tar file under a name, and evaluates them."""
    require_admin(version.dataset, user)
    name = clean_name(name)
    check_archive(filename)
    entries_to_score(version, subsets)
    params = {
        "name": name,
        "archive_sha256": blobs.put_file(archive),
        "filename": file_safe(filename),
        "version_id": version.pk,
        "subsets": list(subsets),
    }
    title = f"Read the maps of {name}"
    return start_job([version.dataset], "modeling.jobs.evaluate.upload", title, params, user=user)


def entries_to_score(version: Version, subsets: Sequence[str]) -> list[Entry]:
    """Refuses subsets in which there is nothing to score."""
    entries = list(Evaluation(version=version, subsets=_joined(subsets)).entries())
    named = " or ".join(subsets)
    if not any(version.counts.get(subset) for subset in subsets):
        raise UserError(f"{version} has no {named} samples. Freeze a version with another ratio.")
    if not entries:
        raise UserError(f"No {named} sample of {version} has ground truth or fixations.")
    return entries


def queue_for(method: Method) -> Queue:
    return Queue.GPU if method.is_network else Queue.LONG


def _joined(subsets: Sequence[str]) -> str:
    if not subsets or not set(subsets) <= set(Subset.values):
        raise UserError(f"Choose subsets from {', '.join(Subset.values)}.")
    return "+".join(subset for subset in Subset.values if subset in subsets)


def _checked(
    method: Method, version: Version, entries: Sequence[Entry], user: User | None
) -> Method:
    if sum(map(bool, (method.model, method.detector, method.maps))) != 1:
        raise UserError("Choose one trained model, detector or set of maps.")
    if method.model:
        _check_model(method.model, entries, user)
    if method.detector and info_of(method.detector).needs_fitting:
        raise UserError(f"{method.name} is a trained network. Train it, and name the result.")
    if method.mode not in method.modes:
        known = ", ".join(method.modes)
        raise UserError(f'{method.name} has no mode "{method.mode}". It has: {known}.')
    if method.maps:
        if method.maps.dataset_id != version.dataset_id:
            raise UserError("Those maps were uploaded to another dataset.")
        maps_for(method.maps, entries)
    if not method.algorithm:
        return method
    forms = _forms_used(method, entries)
    return replace(method, mode=forms.pop()) if len(forms) == 1 else method


def _check_model(model: TrainedModel, entries: Sequence[Entry], user: User | None) -> None:
    authorise(user, models=[model])
    if model.kind == TrainedModel.Kind.TRANSLATOR:
        raise UserError(f"{model} makes pseudo-NIR images, not saliency maps.")
    for entry in entries if model.bands else ():
        with naming(entry.name):
            check_bands(entry.revision.scene(), model.bands)


def _forms_used(method: Method, entries: Sequence[Entry]) -> set[str]:
    """Refuses a form that a sample can't give."""
    forms = set()
    for entry in entries:
        with naming(entry.name):
            forms.add(choose_form(entry.revision.scene(), method.mode, method.modes, method.name))
    return forms


def _start(
    method: Method, version: Version, subsets: str, user: User | None, foreground: bool
) -> Evaluation:
    revision = canonical_hash([method.identity(), REVISION])
    what = {**vars(method), "revision": revision, "version": version, "subsets": subsets}
    earlier = Evaluation.objects.filter(**what).exclude(job__status__in=UNSUCCESSFUL)
    if version.purged_at:
        earlier = earlier.filter(job__created_at__gt=version.purged_at)
    if found := earlier.select_related("job").order_by("pk").last():
        return found
    evaluation = Evaluation(**what, version_hash=version.hash)
    evaluation.job = start_job(
        [version.dataset],
        "modeling.jobs.evaluate.run",
        f"Evaluate {evaluation}",
        {},
        queue=queue_for(method),
        user=user,
        foreground=foreground,
    )
    evaluation.save()
    return evaluation
