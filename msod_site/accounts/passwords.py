"""Links that set a password. MSOD sends no mail, so an admin hands them over."""

from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from msod_site.accounts.models import User


def reset_path(user: User) -> str:
    """Good for a day, until the person's password changes or they sign in."""
    who = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("accounts:reset", args=[who, default_token_generator.make_token(user)])
