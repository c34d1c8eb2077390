"""One look for every form, and a way to show a refusal on it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting

from msod_site.errors import UserError


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Put a `UserError` at the top of the form, so that what the person typed is kept."""
    try:
        yield
    except UserError as error:
        form.add_error(None, str(error))
