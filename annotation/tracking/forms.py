"""The forms of eye tracking. Each turns into the plain values that a write takes."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.http import QueryDict

from annotation.gaze.geometry import PLACEMENTS, Geometry
from annotation.gaze.mapping import Filters
from annotation.gaze.reading import ColumnMap, DetectorSettings
from annotation.tracking.choices import MODES, SOURCES, UNITS, Choices, Rule
from msod_site.errors import UserError

_SCREEN, _BOX = ("screen_width", "screen_height"), ("left", "top", "width", "height")
_COLUMNS = {
    "x": "x",
    "y": "y",
    "duration": "Duration",
    "start": "Start, or sample time",
    "end": "End",
    "observer": "Observer",
    "stimulus": "Stimulus",
    "trial": "Trial",
    "index": "Fixation number",
}


def _number(label: str, help_text: str = "", *, required: bool = False) -> forms.FloatField:
    return forms.FloatField(label=label, help_text=help_text, required=required)


def _choice(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=choices, required="" not in choices)


def _together(values: dict[str, Any], names: tuple[str, ...], what: str) -> Any:
    given = tuple(values[name] for name in names if values[name] is not None)
    if given and len(given) < len(names):
        raise UserError(f"Give all of {what}, or none.")
    return given or None


def _tidy(initial: dict[str, Any]) -> dict[str, Any]:
    """So that a field shows 70 and not 70.0."""
    return {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in initial.items()
    }


class ScreenForm(forms.Form):
    screen_width = forms.IntegerField(label="Screen width, px", required=False)
    screen_height = forms.IntegerField(label="Screen height, px", required=False)

    def screen(self) -> tuple[int, int] | None:
        return _together(self.cleaned_data, _SCREEN, "the screen's width and height")


class ChoicesForm(ScreenForm):
    placement = _choice("Images were shown", {"": "As the export says", **PLACEMENTS})
    left, top = _number("Left, px"), _number("Top, px")
    width, height = _number("Width, px"), _number("Height, px")
    screen_cm = _number("Screen width, cm")
    distance_cm = _number("Eye to screen, cm")
    drop_first = forms.BooleanField(label="Drop each viewing's first fixation", required=False)
    min_duration_ms = _number("Shortest fixation, ms")
    from_ms, to_ms = _number("From, ms after onset"), _number("Until, ms after onset")
    sigma = _number("Density map's sigma", required=True)
    unit = _choice("Unit", UNITS)
    group = forms.CharField(
        label="Group of observers",
        required=False,
        max_length=80,
        help_text="Name one if these are other people than earlier ones of the same name.",
    )
    keep_names = forms.BooleanField(
        label="Keep the export's names for observers",
        required=False,
        help_text="Only admins see them, and no export has them.",
    )

    def __init__(self, choices: Choices, data: QueryDict | None) -> None:
        geometry = choices.geometry
        initial = asdict(choices) | asdict(geometry) | asdict(choices.filters)
        initial |= dict(zip(_SCREEN, geometry.screen or (), strict=False))
        initial |= dict(zip(_BOX, geometry.box or (), strict=False))
        super().__init__(data, initial=_tidy(initial))

    def choices(self, matches: dict[str, str]) -> Choices:
        values = self.cleaned_data
        boxed = values["placement"] == "box"
        geometry = Geometry(
            self.screen(),
            values["placement"],
            _together(values, _BOX, "the rectangle's four numbers") if boxed else None,
            values["screen_cm"],
            values["distance_cm"],
        )
        shortest = values["min_duration_ms"] or 0
        filters = Filters(values["drop_first"], shortest, values["from_ms"], values["to_ms"])
        rest = {name: values[name] for name in ("sigma", "unit", "group", "keep_names")}
        return Choices(matches, geometry, filters, **rest)


class ColumnsForm(forms.Form):
    space = _choice(
        "Positions are",
        {
            "media_px": "Pixels of the image",
            "media_norm": "Fractions of the image",
            "screen_px": "Pixels of the screen",
            "screen_norm": "Fractions of the screen",
        },
    )
    origin = _choice("Counted from", {"top_left": "Top left", "bottom_left": "Bottom left"})
    time_unit = _choice(
        "Times are in",
        {"ms": "Milliseconds", "s": "Seconds", "us": "Microseconds", "ns": "Nanoseconds"},
    )

    def __init__(
        self, table: dict[str, Any], saved: dict[str, str] | None, data: QueryDict | None
    ) -> None:
        super().__init__(data, initial=saved or table["guess"], prefix="column")
        headings = {"": "–"} | {heading: heading for heading in table["headers"] if heading}
        self.fields |= {name: _choice(label, headings) for name, label in _COLUMNS.items()}
        self.order_fields(list(_COLUMNS))

    def columns(self) -> ColumnMap:
        return ColumnMap(**self.cleaned_data)


class DetectorForm(ScreenForm):
    min_duration_ms = _number("Shortest fixation, ms", required=True)
    merge_px = _number("Join those nearer than, px", required=True)
    max_gap_ms = _number("Bridge gaps up to, ms", required=True)

    def __init__(self, saved: dict[str, Any] | None, data: QueryDict | None) -> None:
        initial = saved or asdict(DetectorSettings())
        initial = initial | dict(zip(_SCREEN, initial["screen"] or (), strict=False))
        super().__init__(data, initial=_tidy(initial), prefix="detector")

    def detector(self) -> DetectorSettings:
        values = {name: value for name, value in self.cleaned_data.items() if name not in _SCREEN}
        return DetectorSettings(screen=self.screen(), **values)


class RuleForm(forms.Form):
    source = _choice("Objects from", SOURCES)
    percent = forms.FloatField(label="Threshold, %", min_value=1, max_value=100)
    tolerance = forms.FloatField(label="Tolerance", min_value=0)
    unit = _choice("Unit", UNITS)
    mode = _choice("Result", MODES)
    scope = _choice("Samples", {"": "Those without ground truth", "all": "All with fixations"})

    def __init__(self, usual: Rule, given: QueryDict) -> None:
        """What is not given is as usual."""
        super().__init__(_tidy(asdict(usual)) | {"mode": "review"} | given.dict())

    def rule(self) -> Rule:
        for name, errors in self.errors.items():
            raise UserError(f"{self.fields[name].label}: {errors[0]}")
        fields = ("source", "percent", "tolerance", "unit")
        return Rule(**{name: self.cleaned_data[name] for name in fields})
