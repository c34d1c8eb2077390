from typing import Any

from django.contrib.auth import forms
from django.core.exceptions import ValidationError
from django.forms import BaseForm, CharField, Form

from msod_site.accounts import throttle, tokens
from msod_site.accounts.models import User
from msod_site.errors import UserError


class NewAccountForm(forms.UserCreationForm):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": "Shown beside your work. Letters, digits and @ . + - _"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _word_plainly(self, "password")


class ResetForm(forms.SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _word_plainly(self, "new_password")


class ChangeForm(ResetForm, forms.PasswordChangeForm):
    pass


class SignInForm(forms.AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        username = self.cleaned_data.get("username")
        if not username or not self.cleaned_data.get("password"):
            return self.cleaned_data
        assert self.request is not None
        try:
            throttle.admit(self.request, username)
        except UserError as error:
            raise ValidationError(str(error), code="throttled") from error
        cleaned = super().clean()
        throttle.clear(self.request, username)
        return cleaned


class TokenForm(Form):
    name = CharField(
        max_length=tokens.LONGEST_NAME, help_text="What will use it: “training server”."
    )


def _word_plainly(form: BaseForm, name: str) -> None:
    first, second = form.fields[f"{name}1"], form.fields[f"{name}2"]
    first.help_text = "At least 8 characters."
    second.help_text, second.label = "", f"{first.label} again"
