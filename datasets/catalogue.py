"""Creating, finding and describing datasets."""

from django.db import transaction

from datasets import members, tags
from datasets.models import Dataset, Role
from datasets.names import fold
from msod_site.accounts.models import User
from msod_site.errors import UserError

LONGEST_NAME = 80


@transaction.atomic
def create_dataset(
    name: str, description: str = "", *, user: User | None = None, synthetic: bool = False
) -> Dataset:
    dataset = Dataset(synthetic=synthetic)
    describe_dataset(dataset, name, description)
    for facet, values in tags.STARTING_FACETS.items():
        tags.add_values(dataset, facet, values)
    if user is not None:
        members.grant(dataset, user, Role.ADMIN, user)
    return dataset


@transaction.atomic
def describe_dataset(dataset: Dataset, name: str, description: str) -> None:
    name = name.strip()
    if not name or len(name) > LONGEST_NAME or not name.isprintable():
        raise UserError(f"A dataset's name needs 1 to {LONGEST_NAME} printable characters.")
    if "@" in name:
        raise UserError("A dataset's name can't hold \"@\", which marks a version: name@3.")
    if Dataset.objects.filter(key=fold(name)).exclude(pk=dataset.pk).exists():
        raise UserError(f'There is already a dataset called "{name}".')
    dataset.name, dataset.key, dataset.description = name, fold(name), description
    dataset.save()


def find_dataset(name: str) -> Dataset:
    dataset = Dataset.objects.filter(key=fold(name.strip())).first()
    if dataset is None:
        known = ", ".join(Dataset.objects.order_by("key").values_list("name", flat=True)[:20])
        hint = f"There are: {known}." if known else "Import one with `msod ingest`."
        raise UserError(f'There is no dataset called "{name}". {hint}')
    return dataset
