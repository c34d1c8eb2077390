"""The split builder's form, and the export's."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from datasets import tags
from datasets.filters import SampleFilter
from datasets.formats import split_lists
from datasets.formats.exports.contents import CUBE_FORMATS, FORMATS, PARTS, USUAL_PARTS
from datasets.models import Dataset
from datasets.versions.freeze import members_of_lists
from datasets.versions.rules import MOST_FOLDS, Choices, latest_version, standing_rule
from msod_site.errors import UserError

_WAYS = {"ratio": "A ratio", "folds": "Folds", "lists": "Published lists"}


def _boxes(label: str, help_text: str = "", **options: Any) -> forms.MultipleChoiceField:
    widget = forms.CheckboxSelectMultiple({"class": "boxes"})
    return forms.MultipleChoiceField(
        label=label, help_text=help_text, required=False, widget=widget, **options
    )


class FreezeForm(forms.Form):
    way = forms.ChoiceField(
        label="Split by", choices=_WAYS, widget=forms.RadioSelect({"class": "boxes"})
    )
    ratio = forms.CharField(
        max_length=60, required=False, help_text="Train : validation : test. A part may be 0."
    )
    folds = forms.IntegerField(
        min_value=2, max_value=MOST_FOLDS, required=False, help_text="Each becomes a version."
    )
    seed = forms.IntegerField(min_value=0, required=False, help_text="Same seed, same split.")
    stratify = _boxes("Stratify by", "Each value gets its share of every subset.")
    group_by = _boxes("Keep together", "Samples with one value of these facets stay on one side.")
    group_duplicates = forms.BooleanField(label="Keep near-duplicates together", required=False)
    unlabelled = forms.BooleanField(
        label="Include samples without ground truth",
        required=False,
        help_text="As targets for adaptation. They are never scored.",
    )
    resplit = forms.BooleanField(
        label="Re-split",
        required=False,
        help_text="Places every sample afresh. Old models may have trained on the new test set.",
    )
    notes = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))

    def __init__(
        self, dataset: Dataset, data: QueryDict | None, files: MultiValueDict[str, Any]
    ) -> None:
        self.dataset, self.previous = dataset, latest_version(dataset)
        rule = standing_rule(dataset, self.previous)
        labelled = dataset.samples.filter(archived=False).exclude(ground_truth=None, fixations=None)
        initial = vars(rule) | {"way": "folds" if rule.folds else "ratio", "folds": rule.folds or 5}
        super().__init__(data, initial=initial | {"unlabelled": not labelled.exists()})
        self.lists = files.getlist("lists")
        self.filter = SampleFilter(dataset, data or "")
        del self.filter.fields["archived"]
        facets = [(facet, facet) for facet in tags.vocabulary(dataset)]
        for name in ("stratify", "group_by"):
            self.fields[name].choices = facets  # type: ignore[attr-defined]

    def choices(self) -> Choices:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise UserError(f"{self[name].label}: {errors[0]}")
        typed, way = self.cleaned_data, self.cleaned_data["way"]
        plain = ("stratify", "group_by", "group_duplicates", "unlabelled", "resplit")
        common = {name: typed[name] for name in plain}
        if way == "lists":
            return Choices(members=self._members(), **common)
        if not typed[way]:
            raise UserError(f"Fill in the {way}.")
        return Choices(seed=typed["seed"], query=self.filter.query, **{way: typed[way]}, **common)

    def _members(self) -> dict[str, str]:
        if not self.lists:
            raise UserError("Choose the lists, such as train.txt, val.txt and test.txt.")
        for file in self.lists:
            split_lists.check_size(file.name, file.size)
        return members_of_lists(self.dataset, {file.name: file.read() for file in self.lists})


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=FORMATS, required=False)
    parts = _boxes("Besides the masks", choices=PARTS, initial=list(USUAL_PARTS))
    cubes = forms.ChoiceField(label="Cubes as", choices=CUBE_FORMATS, required=False)

    def asked(self) -> dict[str, Any]:
        """For `start_download`. A request that names no format gets the usual export."""
        if not self.is_valid():
            raise UserError(f"An export has no such {next(iter(self.errors))}.")
        typed = self.cleaned_data
        return typed | {"cubes": typed["cubes"] or "envi"} if typed["format"] else {}
