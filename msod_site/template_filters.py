"""Filters that every template can use."""

import json
from datetime import datetime
from html import escape
from typing import Any

from django import template
from django.forms import BoundField, ChoiceField
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

register = template.Library()


@register.filter
def as_json(value: object) -> str:
    """For a `data-` attribute. The template escapes it like any other text."""
    return json.dumps(value)


@register.filter
def ago(moment: datetime) -> str:
    recent = (timezone.now() - moment).total_seconds() < 60
    text = "just now" if recent else f"{timesince(moment, depth=1)} ago"
    exact = f"{moment:%Y-%m-%d %H:%M} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, text)


@register.filter
def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


@register.filter
def roughly(seconds: float) -> str:
    """A length of time in one unit, for an estimate."""
    for unit, size in (("day", 86400), ("hour", 3600)):
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return counted(max(round(seconds / 60), 1), "minute")


@register.filter
def counted(number: int, noun: str) -> str:
    """`1200|counted:"sample"` is "1,200 samples"; "person,people" gives an irregular plural."""
    one, _, many = noun.partition(",")
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@register.filter
def filter_select(field: BoundField) -> str:
    """A choice field whose blank choice shows its label. Far quicker than Django's own widget."""
    assert isinstance(field.field, ChoiceField)
    chosen, label = field.value(), escape(str(field.label))
    choices: Any = field.field.choices
    options = "".join(
        f'<option value="{escape(value)}"{" selected" if value == chosen else ""}>'
        f"{escape(text) if value else label}</option>"
        for value, text in choices
    )
    style = ' class="chosen"' if chosen else ""
    name = escape(field.name)
    return mark_safe(f'<select name="{name}" aria-label="{label}"{style}>{options}</select>')
