"""The versions, models and settings that a request names. They may be of other datasets."""

import re
from dataclasses import fields
from typing import Annotated, Any, overload

from pydantic import Field

from datasets.access import MemberRequest
from datasets.models import Version
from datasets.names import fold
from modeling.catalogue import usable_models, usable_versions
from modeling.models import TrainedModel
from modeling.training.settings import RECIPES
from msod_site.api.schemas import Out
from msod_site.errors import UserError

VersionName = Annotated[str, Field(examples=["orchard@1"])]
SettingValues = dict[str, bool | int | float | str | list[int] | None]


class Estimate(Out):
    seconds: float
    bytes: float
    device: str
    from_runs: bool
    """Whether the rate is that of finished runs, rather than of a short test."""


def version_named(request: MemberRequest, name: str) -> Version:
    dataset, _, number = name.partition("@")
    if not re.fullmatch("[0-9]{1,9}", number):
        raise UserError(f'Name a version with its number, such as "orchard@1", not "{name[:100]}".')
    usable = usable_versions(request.user)
    if version := usable.filter(dataset__key=fold(dataset.strip()), number=number).first():
        return version
    raise UserError(f'There is no version "{name[:100]}" in the datasets that you administer.')


def require_here(request: MemberRequest, *versions: Version | None) -> None:
    """Its job shows in the datasets that it reads, and the client will look for it in this one."""
    if all(each is None or each.dataset_id != request.dataset.pk for each in versions):
        raise UserError(f"The source or the target must be a version of {request.dataset}.")


@overload
def model_of(request: MemberRequest, model_id: int) -> TrainedModel: ...
@overload
def model_of(request: MemberRequest, model_id: None) -> None: ...
def model_of(request: MemberRequest, model_id: int | None) -> TrainedModel | None:
    if model_id is None:
        return None
    if model := usable_models(request.user).filter(pk=model_id).first():
        return model
    raise UserError(f"There is no model {model_id} in the datasets that you administer.")


def as_typed(recipe: str, settings: SettingValues) -> dict[str, Any]:
    """As a form or a command gives them: switches are true or false, and the rest is text."""
    switches = {each.name for each in fields(RECIPES[recipe]) if each.type is bool}
    typed: dict[str, Any] = {}
    for name, value in settings.items():
        if name in switches and not isinstance(value, bool | None):
            raise UserError(f"The setting {name} must be true or false.")
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        typed[name] = value if name in switches or value is None else text
    return typed
