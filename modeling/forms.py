"""Forms that start runs and evaluations. They offer only what the person administers."""

from collections.abc import Iterable
from dataclasses import Field, asdict, fields
from functools import partial
from typing import Any

from django import forms
from django.db.models import QuerySet

from datasets.models import Dataset, Version
from modeling import estimates, launch
from modeling.catalogue import usable_models, usable_versions
from modeling.models import PseudoVersion, Recipe, Run, TrainedModel
from modeling.training.settings import RECIPES, with_preset
from modeling.training.settings.fields import parse_setting, parse_settings
from modeling.training.settings.paper import FCN_ARCHITECTURE
from modeling.training.settings.quick import ARCHITECTURE
from msod_site.accounts.models import User
from msod_site.errors import UserError

Kind = TrainedModel.Kind
TRANSDUCTIVE_HELP = "Also sees the target's test images, without masks. Results then say so."
_MAKES_NIR = "Makes pseudo-NIR for source samples that have no NIR of their own."
_FINE_TUNE = (
    Kind.SALIENCY,
    "Start from",
    "No earlier model",
    "Fine-tunes it, and keeps its layers.",
)
_MODEL_FIELDS: dict[str, dict[str, tuple[str, str, str, str]]] = {
    Recipe.QUICK: {
        "start": _FINE_TUNE,
        "translator": (Kind.TRANSLATOR, "Translator", "None", _MAKES_NIR),
    },
    Recipe.ADAPT: {
        "start": (Kind.SALIENCY, "Model to adapt", "The source's latest quick model", ""),
        "translator": (Kind.TRANSLATOR, "Translator", "The target's latest", _MAKES_NIR),
    },
    Recipe.FCN: {
        "start": _FINE_TUNE,
        "translator": (Kind.TRANSLATOR, "Translator", "The latest that fits", _MAKES_NIR),
    },
}
"""Kind, label, what blank means, and help."""


class VersionField(forms.ModelChoiceField):
    def __init__(self, versions: QuerySet[Version], subset: str, **options: Any) -> None:
        options.setdefault("empty_label", None)
        super().__init__(versions, **options)
        self.subset = subset

    def label_from_instance(self, obj: Version) -> str:
        count, labelled = obj.counts[self.subset], obj.labelled[self.subset]
        return f"{obj} ({count:,} {self.subset} samples, {labelled:,} labelled)"


class ModelField(forms.ModelChoiceField):
    def label_from_instance(self, obj: TrainedModel) -> str:
        return f"{obj} ({obj.run.data})"


class TrainingForm(forms.Form):
    def __init__(
        self, data: Any, recipe: str, dataset: Dataset, user: User, initial: dict[str, str]
    ) -> None:
        preset = with_preset(recipe, initial.get("preset"), {})
        super().__init__(data, initial=preset | initial)
        self.recipe, self.user = recipe, user
        self.versions = usable_versions(user)
        if recipe in (Recipe.CYCLEGAN, Recipe.ADAPT):
            self._add_domains(dataset)
        else:
            self._add_version(dataset)
        for name, (kind, label, blank, help_text) in _MODEL_FIELDS.get(recipe, {}).items():
            models = usable_models(user, kind)
            if name == "start":
                models = (models.filter if recipe == Recipe.FCN else models.exclude)(network="fcn")
            self.fields[name] = ModelField(
                models, label=label, empty_label=blank, help_text=help_text, required=False
            )
        if "target" in self.fields:
            self.fields["transductive"] = forms.BooleanField(
                help_text=TRANSDUCTIVE_HELP, required=False
            )
        self.input_names = list(self.fields)
        has_cubes = any(version.kinds.get("cube") for version in self.versions)
        # The seed is declared first, and matters least.
        for setting in sorted(fields(RECIPES[recipe]), key=lambda each: each.name == "seed"):
            if setting.name != "bands" or has_cubes:
                self.fields[setting.name] = _setting_field(setting)

    def inputs(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in self.input_names]

    def settings(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.input_names]

    def estimate(self) -> estimates.Estimate:
        given, kind = self.cleaned_data, RECIPES[self.recipe]
        start = given.get("start")
        shared = FCN_ARCHITECTURE if self.recipe == Recipe.FCN else ARCHITECTURE
        inherited = {n: start.settings[n] for n in shared if n in self.fields} if start else {}
        settings = parse_settings(kind, inherited | self._changed())
        data = given["source"], given.get("target"), given.get("transductive", False)
        return estimates.estimate([(self.recipe, estimates.cost(settings, *data))])

    def start(self) -> Run:
        inputs = {name: self.cleaned_data[name] for name in self.input_names}
        return launch.start_training(
            self.recipe, **inputs, settings=self._changed(), user=self.user
        )

    def _changed(self) -> dict[str, Any]:
        """Defaults are left out, so that a starting model's own can take their place."""
        defaults = asdict(RECIPES[self.recipe]())
        given = {field.name: self.cleaned_data[field.name] for field in self.settings()}
        return {name: value for name, value in given.items() if value != defaults[name]}

    def _add_version(self, dataset: Dataset) -> None:
        paired = self.recipe == Recipe.PAIRED
        self.fields["source"] = VersionField(
            self.versions,
            "train",
            label="Version",
            help_text="It learns from the training subset, and is checked on validation.",
            initial=usual_domains(self.versions, dataset)[1]
            if paired
            else _best(self.versions, dataset),
        )
        if self.recipe == Recipe.FCN:
            self.fields["target"] = VersionField(
                self.versions,
                "train",
                label="Adapt to",
                empty_label="No target",
                help_text="With a target it is SOD*+. No mask of the target is read.",
                required=False,
            )

    def _add_domains(self, dataset: Dataset) -> None:
        source, target = usual_domains(self.versions, dataset)
        translators = usable_models(self.user, Kind.TRANSLATOR).exclude(run__target=None)
        latest = translators.filter(run__job__datasets=dataset).first()
        if self.recipe == Recipe.ADAPT and latest:
            source, target = latest.run.source, latest.run.target
        gives = "masks" if self.recipe == Recipe.ADAPT else "RGB images"
        self.fields["source"] = VersionField(
            self.versions, "train", help_text=f"Gives the {gives}.", initial=source
        )
        self.fields["target"] = VersionField(
            self.versions,
            "train",
            help_text="Only its training images are read: no mask, and no test image.",
            initial=target,
        )


def _best(versions: Iterable[Version], dataset: Dataset) -> Version | None:
    """The newest version with ground truth to train on, this dataset's if it has one."""
    return max(
        versions,
        key=lambda each: (each.labelled["train"] > 0, each.dataset == dataset),
        default=None,
    )


def usual_domains(
    versions: Iterable[Version], dataset: Dataset
) -> tuple[Version | None, Version | None]:
    """A source and a target: labelled RGB images, and pairs or cubes, one of them from here."""
    pseudo = set(PseudoVersion.objects.values_list("dataset", flat=True))
    versions = [version for version in versions if version.dataset_id not in pseudo]

    def as_target(version: Version) -> tuple[bool, ...]:
        return (
            version.counts["train"] > 0,
            set(version.kinds) != {"rgb"},
            version.dataset == dataset,
        )

    target = max(versions, key=as_target, default=None)

    def as_source(version: Version) -> tuple[bool, ...]:
        elsewhere = target is not None and version.dataset != target.dataset
        return (
            version.labelled["train"] > 0,
            elsewhere,
            version.dataset == dataset,
            "rgb" in version.kinds,
        )

    return max(versions, key=as_source, default=None), target


def _setting_field(setting: Field[Any]) -> forms.Field:
    rules = setting.metadata
    options = {
        "label": rules["label"],
        "help_text": rules["help"],
        "initial": None if setting.default == () else setting.default,
        "required": False,
        "validators": [partial(_validate, setting)],
    }
    if "choices" in rules:
        return forms.ChoiceField(choices=rules["choices"], **options)
    if setting.type is bool:
        return forms.BooleanField(**options)
    if "low" not in rules:
        return forms.CharField(**options)
    return (forms.IntegerField if isinstance(rules["low"], int) else forms.FloatField)(**options)


def _validate(setting: Field[Any], value: Any) -> None:
    try:
        parse_setting(setting, value)
    except UserError as error:
        raise forms.ValidationError(str(error)) from error
