"""The words that a datasheet takes from a dataset. A version keeps them as they were."""

from typing import Any

from datasets.models import Dataset
from msod_site.errors import UserError

TERMS = ("protocol", "licence", "citation")
LONGEST_TERM = 20_000


def set_terms(dataset: Dataset, **terms: str | None) -> None:
    """Change any of `TERMS`, for the versions still to come. None leaves one as it is."""
    given = {key: text for key in TERMS if (text := terms.get(key)) is not None}
    for key, text in given.items():
        if len(text) > LONGEST_TERM or "\0" in text:
            raise UserError(f"The {key} must be text of at most {LONGEST_TERM:,} characters.")
    for key, text in given.items():
        setattr(dataset, key, text.strip().replace("\r\n", "\n"))
    dataset.save(update_fields=list(given))


def about(dataset: Dataset) -> dict[str, Any]:
    return {key: getattr(dataset, key) for key in ("name", "description", "synthetic", *TERMS)}
