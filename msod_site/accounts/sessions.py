"""Django's sessions and sign-in, with the two queries that every request makes built once."""

from datetime import datetime
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from msod_site.accounts.models import User
from msod_site.prepared import first, prepared


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Session | None:
        found = first(_session(self.session_key or "", timezone.now()))
        if found is None:
            self._session_key = None  # So that a key that a visitor made up is never saved.
        return found


class Backend(ModelBackend):
    def get_user(self, user_id: Any) -> User | None:
        return first(_active_user(user_id))


@prepared
def _session(key: str, now: datetime) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key, expire_date__gt=now)


@prepared
def _active_user(pk: int) -> QuerySet[User]:
    return User.objects.filter(pk=pk, is_active=True)
