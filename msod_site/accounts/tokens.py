"""Tokens, with which a script acts as a person. Only a hash of each is kept."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from msod_site.accounts.models import Token, User
from msod_site.errors import UserError

PREFIX = "msod_"
"""Lets people, and scanners of repositories, recognise one."""
LONGEST_NAME = 80
MOST_EACH = 50
_NOTE_USE_EVERY = timedelta(minutes=5)
"""Noting every use would make each read wait for the write lock."""


@transaction.atomic
def create_token(user: User, name: str) -> str:
    """Return the secret. It can't be shown again."""
    name = name.strip()
    if not name or len(name) > LONGEST_NAME or not name.isprintable():
        raise UserError(f"A token's name needs 1 to {LONGEST_NAME} printable characters.")
    if not user.is_active:
        raise UserError(f"The account {user} is deactivated.")
    if user.tokens.count() >= MOST_EACH:
        raise UserError(f"{user} has {MOST_EACH} tokens already. Revoke one first.")
    secret = PREFIX + secrets.token_urlsafe(32)
    user.tokens.create(name=name, digest=_digest(secret), ending=secret[-4:])
    return secret


def revoke_token(token: Token) -> None:
    token.delete()


def owner_of(secret: str) -> User | None:
    live = Token.objects.filter(digest=_digest(secret), user__is_active=True)
    token, now = live.select_related("user").first(), timezone.now()
    if token is None:
        return None
    if token.used_at is None or now - token.used_at > _NOTE_USE_EVERY:
        Token.objects.filter(pk=token.pk).update(used_at=now)
    return token.user


def _digest(secret: str) -> str:
    """256 random bits can't be guessed, so a quick hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
