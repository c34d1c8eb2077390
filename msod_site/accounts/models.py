from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone


class User(AbstractUser):
    """A person. A superuser is a site admin, who creates datasets and administers them all."""


class SignInAttempt(models.Model):
    """A recent try at a password that has not succeeded."""

    # Hashed, since people sometimes type their password as their name.
    account = models.CharField(max_length=40, db_index=True)
    address = models.CharField(max_length=60, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Attempt from {self.address}"
