from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone


class User(AbstractUser):
    """A person. A superuser is a site admin, who creates datasets and administers them all."""

    _password: str | None

    def save(self, *args: Any, **kwargs: Any) -> None:
        """A new password or a deactivation ends the person's tokens, however it comes about."""
        if self.pk and (self._password is not None or not self.is_active):
            self.tokens.all().delete()
        super().save(*args, **kwargs)


class Token(models.Model):
    """Lets a script act as a person."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=80)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4, help_text="Enough to tell which one a script holds")
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class SignInAttempt(models.Model):
    """A recent try at a password that has not succeeded."""

    # Hashed, since people sometimes type their password as their name.
    account = models.CharField(max_length=40, db_index=True)
    address = models.CharField(max_length=60, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Attempt from {self.address}"
