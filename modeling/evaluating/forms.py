"""Forms that start evaluations. They offer only what the person administers."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from django import forms
from django.db.models import QuerySet

from datasets.models import Dataset, Subset, Version
from modeling.catalogue import usable_models, usable_versions
from modeling.detectors import DETECTORS
from modeling.evaluating import launch
from modeling.evaluating.maps import LONGEST_NAME
from modeling.evaluating.methods import AUTO, MODE_LABELS, Method
from modeling.models import Evaluation, TrainedModel
from msod_site.accounts.models import User
from msod_site.jobs.models import Job
from msod_site.storage import blobs

SUBSETS = {"test": "Test", "val": "Validation", "+".join(Subset.values): "All"}


class _VersionField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Version) -> str:
        return f"{obj} ({obj.counts[Subset.TEST]:,} test samples)"


class _OnVersion(forms.Form):
    def __init__(self, dataset: Dataset, user: User, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.dataset, self.user = dataset, user
        self.versions = self.offered_versions()
        best = max(self.versions, key=self._suitability, default=None)
        self.fields["version"] = _VersionField(self.versions, empty_label=None, initial=best)
        self.fields["subsets"] = forms.ChoiceField(
            label="Samples",
            choices=list(SUBSETS.items()),
            initial=Subset.TEST,
            help_text="Those with ground truth or fixations are scored.",
        )

    def offered_versions(self) -> QuerySet[Version]:
        return usable_versions(self.user)

    def where(self) -> dict[str, Any]:
        subsets = self.cleaned_data["subsets"].split("+")
        return {"version": self.cleaned_data["version"], "subsets": subsets, "user": self.user}

    def _suitability(self, version: Version) -> tuple[bool, bool]:
        scorable = version.labelled[Subset.TEST] or version.gazed.get(Subset.TEST)
        return bool(scorable), version.dataset == self.dataset


class Box(NamedTuple):
    value: str
    label: str
    checked: bool


class EvaluationForm(_OnVersion):
    """A checkbox for each method in each of its modes."""

    def __init__(self, dataset: Dataset, user: User, data: Any, initial: dict[str, str]) -> None:
        super().__init__(dataset, user, data, initial=initial)
        models = usable_models(user).exclude(kind=TrainedModel.Kind.TRANSLATOR)
        ready = [name for name, info in DETECTORS.items() if not info.needs_fitting]
        self.kinds = {
            "Trained models": {f"model-{each.pk}": Method(model=each) for each in models},
            "Detectors": {name: Method(detector=name) for name in ready},
            "Uploaded maps": {f"maps-{m.pk}": Method(maps=m) for m in dataset.map_sets.all()},
        }
        self.methods = {
            f"{key}:{mode}": replace(method, mode=mode)
            for methods in self.kinds.values()
            for key, method in methods.items()
            for mode in method.modes
        }
        latest = models.filter(run__job__datasets=dataset).first() or models.first()
        asked = initial.get("model") or (latest and latest.pk)
        self.fields["methods"] = forms.MultipleChoiceField(
            choices=[(value, value) for value in self.methods],
            initial=[f"model-{asked}:{AUTO}"] if asked else [],
            error_messages={"required": "Tick at least one method."},
        )

    def groups(self) -> Iterator[tuple[str, list[tuple[Method, list[Box]]]]]:
        """For the page: each kind of method, with each method's boxes."""
        ticked = self["methods"].value()

        def boxes(key: str, method: Method) -> list[Box]:
            labels = MODE_LABELS | {AUTO: "as uploaded" if method.maps else "all it can use"}
            values = {mode: f"{key}:{mode}" for mode in method.modes}
            return [Box(value, labels[mode], value in ticked) for mode, value in values.items()]

        for kind, methods in self.kinds.items():
            yield kind, [(method, boxes(key, method)) for key, method in methods.items()]

    def start(self) -> list[Evaluation]:
        methods = [self.methods[value] for value in self.cleaned_data["methods"]]
        kinds = self.cleaned_data["version"].kinds.keys()
        methods = [each for each in methods if not _repeats(each, methods, kinds)]
        return launch.start_evaluations(methods, **self.where())


def _repeats(method: Method, ticked: Sequence[Method], kinds: Set[str]) -> bool:
    """Whether it is a network's "auto", and the mode that this comes to is ticked as well."""
    if method.mode != AUTO or method.model is None or method.algorithm:
        return False
    if kinds == {"rgb"} or method.model.settings.get("branches") == 1:
        return replace(method, mode="rgb") in ticked
    return kinds == {"pair"} and replace(method, mode="rgbn") in ticked


class MapsForm(_OnVersion):
    name = forms.CharField(
        label="Method", max_length=LONGEST_NAME, help_text="As tables will name it."
    )
    archive = forms.FileField(
        label="Maps",
        help_text="A zip or tar file of grey images, each named after its sample.",
        widget=forms.FileInput({"accept": ".zip,.tar,.tgz,.gz,.bz2,.xz"}),
    )

    def offered_versions(self) -> QuerySet[Version]:
        return super().offered_versions().filter(dataset=self.dataset)

    def start(self) -> Job:
        name, upload = self.cleaned_data["name"], self.cleaned_data["archive"]
        with NamedTemporaryFile(dir=blobs.scratch()) as file:
            file.writelines(upload.chunks())
            file.flush()
            return launch.start_upload(name, Path(file.name), upload.name, **self.where())
