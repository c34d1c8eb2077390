"""Slows the guessing of passwords. Counts are in the database, so every process shares them."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from msod_site.accounts.models import SignInAttempt
from msod_site.errors import UserError

MINUTES = 15
# The tightest limit is on one name from one place, so that a stranger can't lock a person out.
PER_NAME_AND_ADDRESS, PER_NAME, PER_ADDRESS = 5, 50, 100


@transaction.atomic
def admit(request: HttpRequest, username: str) -> None:
    """Count an attempt before its password is checked, so that parallel guesses count too."""
    account, address = _account(username), _address(request)
    attempts = SignInAttempt.objects
    attempts.filter(at__lt=timezone.now() - timedelta(minutes=MINUTES)).delete()
    if (
        attempts.filter(account=account, address=address).count() >= PER_NAME_AND_ADDRESS
        or attempts.filter(account=account).count() >= PER_NAME
        or attempts.filter(address=address).count() >= PER_ADDRESS
    ):
        raise UserError(
            f"Too many wrong passwords. Wait {MINUTES} minutes, or ask an admin for a reset link."
        )
    attempts.create(account=account, address=address)


def clear(request: HttpRequest, username: str) -> None:
    """The person has shown who they are. Guesses from elsewhere still count."""
    SignInAttempt.objects.filter(account=_account(username), address=_address(request)).delete()


def _account(username: str) -> str:
    return salted_hmac(__name__, username.casefold(), algorithm="sha1").hexdigest()


def _address(request: HttpRequest) -> str:
    """Behind our own proxy, the hop that it added. A visitor can write the earlier ones."""
    forwarded = settings.SECURE_PROXY_SSL_HEADER and request.headers.get("X-Forwarded-For")
    return (forwarded or request.META.get("REMOTE_ADDR", "")).split(",")[-1].strip()[:60]
