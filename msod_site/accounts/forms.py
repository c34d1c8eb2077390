from typing import Any

from django.contrib.auth.forms import UserCreationForm

from msod_site.accounts.models import User


class NewAccountForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": "Shown beside your work. Letters, digits and @ . + - _"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = "At least 8 characters."
        self.fields["password2"].help_text = ""
        self.fields["password2"].label = "Password again"
