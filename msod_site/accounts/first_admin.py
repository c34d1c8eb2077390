"""The link that creates the first admin. It is signed, and works only while there is none."""

from datetime import timedelta

from django.core import signing
from django.db import transaction
from django.urls import reverse

from msod_site.accounts.models import User
from msod_site.errors import UserError

LIFETIME = timedelta(days=1)
_SALT = "first-admin"


def needed() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def setup_path() -> str | None:
    if not needed():
        return None
    return reverse("accounts:setup", args=[signing.TimestampSigner(salt=_SALT).sign("admin")])


def check(token: str) -> None:
    if not needed():
        raise UserError("This link has been used. Sign in instead.")
    try:
        signing.TimestampSigner(salt=_SALT).unsign(token, max_age=LIFETIME)
    except signing.BadSignature:
        raise UserError("This link is wrong or has expired. Restart MSOD for a new one.") from None


@transaction.atomic
def create(token: str, user: User) -> None:
    """Save a new user as the first admin."""
    check(token)
    user.is_superuser = True
    user.save()
