"""Camera profiles, and cube settings as people type them."""

import re
from collections.abc import Iterable
from typing import Any

from django import forms

from datasets.formats.cubes import BUILT_IN_PROFILES, check_settings
from datasets.imaging.spec import CubeSettings
from datasets.models import CameraProfile
from datasets.names import fold
from msod_site.errors import UserError

SETTING_OF = {
    "wavelengths": "wavelengths_nm",
    "rgb_bands": "rgb_bands",
    "nir_band": "nir_band",
    "gains": "gains",
}
"""The setting that each field of `CubeSettingsForm` holds."""
_UNKNOWN = {"?", "-", "nan", "none", "null"}


def all_profiles() -> list[CameraProfile]:
    """The built-in ones, which are not saved, and then the lab's own."""
    built_in = [
        CameraProfile(name=name, bands=profile.bands, settings=profile.settings)
        for name, profile in BUILT_IN_PROFILES.items()
    ]
    return built_in + list(CameraProfile.objects.order_by("name"))


def find_profile(name: str) -> CameraProfile:
    """By its name, or by a part of it that no other has."""
    profiles = all_profiles()
    found = [profile for profile in profiles if fold(profile.name) == fold(name)]
    found = found or [profile for profile in profiles if fold(name) in fold(profile.name)]
    if len(found) != 1:
        known = "; ".join(profile.name for profile in profiles)
        raise UserError(f'"{name}" does not name one camera profile. There are: {known}.')
    return found[0]


def save_profile(name: str, bands: int, band_axis: int | None, settings: CubeSettings) -> None:
    """Profiles are shared by the lab, so one is never replaced by a different one."""
    check_settings(settings, bands)
    for other in all_profiles():
        if fold(other.name) != fold(name):
            continue
        if (other.bands, other.band_axis, other.settings) != (bands, band_axis, settings):
            raise UserError(f'There is already a different camera profile called "{other.name}".')
        return
    CameraProfile.objects.create(name=name, bands=bands, band_axis=band_axis, settings=settings)


def parse_numbers(text: str) -> list[float | None]:
    """Numbers with commas, or pasted from a spreadsheet. "?" is unknown; "400:700:10" a range."""
    text = text.strip().strip("[]{}()").strip()
    if span := re.fullmatch(r"([\d.]+):([\d.]+):([\d.]+)", text):
        first, last, step = (_number(part) or 0 for part in span.groups())
        if not 0 < (last - first) / (step or float("inf")) < 10_000:
            raise UserError(f'"{text}" is not a range. Write first:last:step, such as 400:700:10.')
        return [round(first + n * step, 6) for n in range(int((last - first) / step + 1e-9) + 1)]
    # A comma is a decimal mark only where something else separates the numbers.
    items = re.split(r"\s*;\s*|,?\s+", text.rstrip(",;"))
    if len(items) == 1 or any(item.count(",") > 1 or {",", "."} <= set(item) for item in items):
        items = re.split(r"[,;\s]+", text.rstrip(",;"))
    return [_number(item) for item in items]


def _number(text: str) -> float | None:
    try:
        return None if text.lower() in _UNKNOWN else float(text.replace(",", "."))
    except ValueError:
        raise UserError(f'"{text[:20]}" is not a number.') from None


def parse_settings(typed: dict[str, Any]) -> CubeSettings:
    """From `CubeSettingsForm`'s fields. People count bands from 1, and settings from 0."""
    settings: CubeSettings = {}
    if typed.get("wavelengths"):
        values = parse_numbers(typed["wavelengths"])
        micrometres = all(value is None or value < 20 for value in values)
        settings["wavelengths_nm"] = [
            v and round(v * 1000, 6) if micrometres else v for v in values
        ]
    if typed.get("rgb_bands"):
        settings["rgb_bands"] = [_band(value) for value in parse_numbers(typed["rgb_bands"])]
    if typed.get("nir_band"):
        settings["nir_band"] = _band(typed["nir_band"])
    if typed.get("gains"):
        settings["gains"] = [
            1.0 if gain is None else gain for gain in parse_numbers(typed["gains"])
        ]
    return settings


def _band(number: float | None) -> int:
    if number is None or number % 1:
        raise UserError("Name bands by whole numbers, counting from 1.")
    return int(number) - 1


def typed_settings(settings: CubeSettings) -> dict[str, Any]:
    """The inverse of `parse_settings`."""

    def listed(values: Any) -> str:
        return ", ".join("?" if value is None else f"{value:.12g}" for value in values)

    return {
        "wavelengths": listed(settings.get("wavelengths_nm", [])),
        "rgb_bands": listed(band + 1 for band in settings.get("rgb_bands", [])),
        "nir_band": settings["nir_band"] + 1 if "nir_band" in settings else None,
        "gains": listed(settings.get("gains", [])),
    }


class CubeSettingsForm(forms.Form):
    """For cubes of one band count."""

    wavelengths = forms.CharField(
        label="Wavelengths in nm",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text='One per band, with "?" where unknown, or first:last:step.',
    )
    rgb_bands = forms.CharField(
        label="Red, green and blue bands", required=False, help_text="Counted from 1: 5, 3, 1"
    )
    nir_band = forms.IntegerField(label="Near-infrared band", required=False, min_value=1)
    gains = forms.CharField(required=False, help_text="One factor per band.")
    save_as = forms.CharField(
        label="Save as a camera profile", required=False, max_length=80, help_text="Give it a name."
    )

    def __init__(self, bands: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.bands = bands
        self.profiles: dict[str, CameraProfile] = {}
        self.offer(profile for profile in all_profiles() if profile.bands == bands)

    def offer(self, profiles: Iterable[CameraProfile]) -> None:
        self.profiles |= {profile.name: profile for profile in profiles}
        choices = {"": "None"} | {name: name for name in self.profiles}
        self.fields["profile"] = forms.ChoiceField(
            label="Camera profile", choices=choices, required=False
        )

    def settings(self) -> CubeSettings:
        """What was typed, over the chosen profile's."""
        profile = self.profiles.get(self.cleaned_data["profile"])
        return (profile.settings if profile else {}) | self.cleaned_data["settings"]

    def clean(self) -> dict[str, Any]:
        """Adds `settings`: what was typed, without the profile's."""
        try:
            self.cleaned_data["settings"] = parse_settings(self.cleaned_data)
            check_settings(self.cleaned_data["settings"], self.bands)
        except UserError as error:
            raise forms.ValidationError(str(error)) from error
        return self.cleaned_data
