from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from msod_site.jobs.models import Job


class Dataset(models.Model):
    """A collection of samples with its own people, tags and versions."""

    name = models.CharField(max_length=80)
    key = models.CharField(max_length=240, unique=True, help_text="The name, case-folded")
    description = models.TextField(blank=True)
    protocol = models.TextField(blank=True, help_text="How it was captured and labelled")
    licence = models.TextField(blank=True)
    citation = models.TextField(blank=True)
    synthetic = models.BooleanField(default=False, help_text="Its pictures were generated")
    created_at = models.DateTimeField(default=timezone.now)
    jobs = models.ManyToManyField(Job, related_name="datasets")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:overview", args=[self.pk])


class Role(models.IntegerChoices):
    """Each role can do all that the ones before it can."""

    ANNOTATOR = 1
    REVIEWER = 2
    ADMIN = 3


class Membership(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "user"], name="one_role_each")]

    def __str__(self) -> str:
        return f"{self.user} in {self.dataset}"


class Invitation(models.Model):
    """A link that lets one person join. Only its hash is kept."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role)
    note = models.CharField(max_length=100, blank=True, help_text="Who it is meant for")
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation to {self.dataset}"
