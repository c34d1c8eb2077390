"""The preview's forms, in which an admin corrects the rule."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from datasets import cameras, tags
from datasets.formats.discovery import BAND_FILES
from datasets.formats.roles import ROLES
from datasets.importing.rule import INVERTED_MASKS, CubeChoice, Rule
from datasets.importing.tagging import NO_TABLE
from datasets.models import Import
from msod_site.errors import UserError

_FOLDER_ROLES = ROLES | {"rgb": "RGB, or as named"}
_PLAIN = ("band_files", "keep_unpaired", "replace_namesakes", "inverted_masks", "resize_masks")


def _choice(label: str, choices: dict[Any, str], **options: Any) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=choices, required=False, **options)


class CubeGroupForm(cameras.CubeSettingsForm):
    """The open questions about cubes of one format and band count."""

    def __init__(self, group: dict[str, Any], choice: CubeChoice, data: QueryDict | None) -> None:
        self.group = group
        axes = {str(axis["axis"]): axis for axis in group.get("axes", [])}
        chosen = axes.get((data or QueryDict()).get(f"{group['key']}-band_axis", ""), group)
        initial = cameras.typed_settings(choice.get("settings", {})) | {
            "profile": choice.get("profile", ""),
            "band_axis": str(group["band_axis"]) if axes else None,
            "variable": group["variable"] if group["variable_choices"] else None,
        }
        super().__init__(chosen["bands"], data, prefix=group["key"], initial=initial)
        # A profile may fit only once its own band axis is taken.
        fitting = {(axis["bands"], axis["axis"]) for axis in axes.values()}
        self.offer(p for p in cameras.all_profiles() if (p.bands, p.band_axis) in fitting)
        self.fields["band_axis"] = _choice("Band axis", {axis: axis for axis in axes})
        self.fields["variable"] = _choice("Array", {v: v for v in group["variable_choices"]})

    def choice(self, earlier: CubeChoice) -> CubeChoice:
        """Saves a camera profile if one was named."""
        typed, choice = self.cleaned_data, earlier.copy()
        if "profile" in self.changed_data:
            choice.pop("band_axis", None)  # A profile knows its own.
        if typed["band_axis"] and "band_axis" in self.changed_data:
            choice["band_axis"] = int(typed["band_axis"])
        if typed["variable"] and "variable" in self.changed_data:
            choice["variable"] = typed["variable"]
        choice.pop("profile", None)
        choice.pop("settings", None)
        if typed["save_as"]:
            axis = int(typed["band_axis"]) if typed["band_axis"] else None
            cameras.save_profile(typed["save_as"], self.bands, axis, self.settings())
            choice["profile"] = typed["save_as"]
            return choice
        if typed["profile"]:
            choice["profile"] = typed["profile"]
        if typed["settings"]:
            choice["settings"] = typed["settings"]
        return choice


class RuleForm(forms.Form):
    keep_unpaired = forms.BooleanField(label="Keep RGB images that lack a NIR view", required=False)
    replace_namesakes = forms.BooleanField(
        label="Give files to any sample of the same name",
        required=False,
        help_text="Otherwise another picture from another folder becomes a new sample.",
    )
    band_files = _choice("Numbered images", BAND_FILES)
    inverted_masks = _choice("Masks that look inverted", INVERTED_MASKS)
    resize_masks = forms.BooleanField(label="Resize masks to fit their images", required=False)

    def __init__(self, batch: Import, data: QueryDict | None) -> None:
        self.earlier = rule = Rule(**batch.rule)
        self.preview = batch.job.result if batch.job else {}
        super().__init__(data, initial={name: getattr(rule, name) for name in _PLAIN})
        self.folders: dict[str, str] = self.preview.get("folder_roles", {})
        self.facets = tags.vocabulary(batch.dataset)
        self._add_pairing(rule)
        self._add_tags(rule)
        self.cube_forms = [
            CubeGroupForm(group, rule.cubes.get(group["key"], {}), data)
            for group in self.preview.get("cubes", [])
        ]

    def _add_pairing(self, rule: Rule) -> None:
        # A folder that is left out is no longer found, so it is remembered from the rule.
        self.folders |= {word: role for word, role in rule.words.items() if role == "ignore"}
        for index, (name, role) in enumerate(self.folders.items()):
            self.fields[f"folder-{index}"] = _choice(f"{name}/", _FOLDER_ROLES, initial=role)
        endings = {word: role for word, role in rule.words.items() if word not in self.folders}
        for role in ("rgb", "nir", "mask"):
            self.fields[f"ending-{role}"] = forms.CharField(
                label=ROLES[role],
                required=False,
                initial=", ".join(word for word in endings if endings[word] == role),
                widget=forms.TextInput({"placeholder": f"_{role}"}),
            )

    def _add_tags(self, rule: Rule) -> None:
        for index, (facet, values) in enumerate(self.facets.items()):
            sources = {
                "": "From known prefixes and folders",
                "prefix": "Each name's first word",
                "folder": "Each file's folder",
            } | {f"={value}": f"All: {value}" for value in values}
            asked = {rule.prefix_facet: "prefix", rule.folder_facet: "folder"}
            initial = f"={rule.tags[facet]}" if facet in rule.tags else asked.get(facet, "")
            self.fields[f"tag-{index}"] = _choice(facet.capitalize(), sources, initial=initial)
        if tables := self.preview.get("tables"):
            choices = {"": "Any that has tags", NO_TABLE: "None"} | {one: one for one in tables}
            self.fields["table"] = _choice("Table of tags", choices, initial=rule.table)

    def sections(self) -> dict[str, list[forms.BoundField]]:
        return {
            kind: [field for field in self if field.name.partition("-")[0] == kind]
            for kind in ("folder", "ending", "tag")
        }

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(form.is_valid() for form in self.cube_forms)])

    def has_changed(self) -> bool:
        return super().has_changed() or any(form.has_changed() for form in self.cube_forms)

    def rule(self) -> Rule:
        typed, earlier = self.cleaned_data, self.earlier
        rule = Rule(**{name: typed[name] for name in _PLAIN if typed[name]})
        for index, name in enumerate(self.folders):
            field = f"folder-{index}"
            if typed[field] and (field in self.changed_data or name in earlier.words):
                rule.words[name] = typed[field]
        for role in ("rgb", "nir", "mask"):
            rule.words |= dict.fromkeys(re.findall(r"[^,\s]*\w", typed[f"ending-{role}"]), role)
        self._read_tags(rule)
        rule.table = typed.get("table", "")
        rule.cubes = earlier.cubes | {
            form.group["key"]: form.choice(earlier.cubes.get(form.group["key"], {}))
            for form in self.cube_forms
        }
        return rule

    def _read_tags(self, rule: Rule) -> None:
        for index, facet in enumerate(self.facets):
            source = self.cleaned_data[f"tag-{index}"]
            if source.startswith("="):
                rule.tags[facet] = source[1:]
            elif source and getattr(rule, f"{source}_facet"):
                raise UserError(f"Only one facet can take its values from the {source}.")
            elif source:
                setattr(rule, f"{source}_facet", facet)
