"""Finding runs, models and versions, among those that a person may see or use.

A `user` of None is someone at the command line, who may use everything.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet

from datasets.access import datasets_of, role_in
from datasets.models import Dataset, Role, Version
from modeling.models import Run, TrainedModel
from modeling.predicting import open_file
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.storage import blobs, cache

if TYPE_CHECKING:
    from modeling.training.predictors import Predictor

_DOES: dict[str, str] = {
    TrainedModel.Kind.SALIENCY: "makes saliency maps",
    TrainedModel.Kind.TRANSLATOR: "makes pseudo-NIR images",
    TrainedModel.Kind.DETECTOR: "is a fitted detector",
}


def runs_for(user: User | None, at_least: Role) -> QuerySet[Run]:
    """Newest first. A run shows pictures of its source and its target, so it needs both."""
    runs = Run.objects.select_related("job", "trained", "source__dataset", "target__dataset")
    if user is not None:
        barred = Dataset.objects.exclude(pk__in=datasets_of(user, at_least))
        runs = runs.exclude(dataset__in=barred).exclude(target__dataset__in=barred)
    return runs.order_by("-pk")


def usable_models(user: User | None, kind: str | None = None) -> QuerySet[TrainedModel]:
    """Newest first."""
    usable = TrainedModel.objects.filter(run__in=runs_for(user, Role.ADMIN)).order_by("-pk")
    usable = usable.select_related("run__source__dataset", "run__target__dataset")
    return usable.filter(kind=kind) if kind else usable


def usable_versions(user: User | None) -> QuerySet[Version]:
    """Newest first."""
    versions = Version.objects.select_related("dataset").order_by("-pk")
    return versions if user is None else versions.filter(dataset__in=datasets_of(user, Role.ADMIN))


def find_model(name: str) -> TrainedModel:
    models = usable_models(None)
    if model := models.filter(name__iexact=name.strip()).first():
        return model
    known = ", ".join(models.values_list("name", flat=True)[:20])
    hint = f"There are: {known}." if known else "Make one with `msod train`."
    raise UserError(f'There is no model called "{name}". {hint}')


def authorise(
    user: User | None,
    versions: Iterable[Version | None] = (),
    models: Iterable[TrainedModel | None] = (),
) -> None:
    for chosen, usable in ((versions, usable_versions(user)), (models, usable_models(user))):
        if any(each and not usable.filter(pk=each.pk).exists() for each in chosen):
            raise PermissionDenied("This needs the admin role in every dataset that it reads.")


def require_admin(dataset: Dataset, user: User | None) -> None:
    if user is not None and role_in(dataset, user) != Role.ADMIN:
        raise PermissionDenied("This needs the admin role.")


def check_kind(model: TrainedModel | None, kind: str) -> None:
    if model and model.kind != kind:
        raise UserError(f"{model} {_DOES[model.kind]}. Choose a model that {_DOES[kind]}.")


def open_model(model: TrainedModel, mode: str = "auto") -> Predictor:
    """For jobs. A network's features go to the cache, since a dataset's images come again."""
    return open_file(blobs.local_path(model.sha256), mode, cache.fetch)
