"""Choosing samples. The choice is a query string, so it can be kept in a URL or a job."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from datasets import tags
from datasets.models import Alignment, Dataset, Sample
from datasets.names import fold
from msod_site.errors import UserError

TAG_PREFIX = "tag."
UNTAGGED = "(None)"  # No value has a capital, so none can be mistaken for it.
LARGEST_ID = 2**63 - 1


def _choice(label: str, *choices: tuple[str, Any]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=[("", "Any"), *choices])


class SampleFilter(forms.Form):
    """The fixed filters, and one for each of the dataset's facets."""

    q = forms.CharField(label="Name", required=False, widget=forms.SearchInput)
    truth = _choice("Ground truth", ("yes", "With ground truth"), ("no", "Without ground truth"))
    kind = _choice("Kind", *Sample.KINDS.items())
    alignment = _choice("Alignment", *Alignment.choices[1:])
    archived = forms.BooleanField(required=False)
    batch = forms.IntegerField(
        required=False, min_value=1, max_value=LARGEST_ID, widget=forms.HiddenInput
    )

    def __init__(
        self, dataset: Dataset, query: QueryDict | str = "", *, blind: bool = False
    ) -> None:
        """`blind` is for annotators: it drops the filters that would pick out gold samples."""
        super().__init__(QueryDict(query) if isinstance(query, str) else query, auto_id="by_%s")
        self.dataset = dataset
        if blind:
            del self.fields["truth"], self.fields["batch"]
        self.facets = tags.vocabulary(dataset)
        for facet, values in self.facets.items():
            choices = [(value, value) for value in values] + [(UNTAGGED, f"No {facet}")]
            self.fields[TAG_PREFIX + facet] = _choice(facet.capitalize(), *choices)
        self.order_fields(["q", *(TAG_PREFIX + facet for facet in self.facets)])

    @property
    def chosen(self) -> dict[str, Any]:
        """A filter that can't be understood is refused: ignoring it would select too much."""
        unknown = [
            key for key in self.data if key.startswith(TAG_PREFIX) and key not in self.fields
        ]
        if wrong := [*self.errors, *(key for key in unknown if self.data[key])]:
            raise UserError(f'Nothing can be filtered by {wrong[0]}="{self.data[wrong[0]]}".')
        return {name: value for name, value in self.cleaned_data.items() if value}

    @property
    def query(self) -> str:
        return urlencode(self.chosen)

    def samples(self) -> QuerySet[Sample]:
        """In name order. Archived samples are left out, unless only they are asked for."""
        chosen = self.chosen
        samples = self.dataset.samples.filter(archived__in=["archived" in chosen])  # See `IN_USE`.
        lookups = {
            "key__contains": fold(chosen.get("q", "")),
            "kind": chosen.get("kind"),
            "alignment": chosen.get("alignment"),
            "added_by": chosen.get("batch"),
        }
        samples = samples.filter(**{lookup: value for lookup, value in lookups.items() if value})
        if "truth" in chosen:
            samples = samples.filter(ground_truth__isnull=chosen["truth"] == "no")
        for facet in self.facets:
            value = chosen.get(TAG_PREFIX + facet)
            if value == UNTAGGED:
                samples = samples.exclude(tagset__in=tags.sets_with(facet))
            elif value:
                samples = samples.filter(tagset__in=tags.sets_with(facet, value))
        return samples.order_by("key")
