import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from datasets.models import Dataset, FixationSet, Mask, Sample
from msod_site.jobs.models import Job

if TYPE_CHECKING:
    import numpy as np


def _new_salt() -> str:
    return secrets.token_hex(16)


class GazeStudy(models.Model):
    """What a dataset's eye tracking has in common."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="gaze_study")
    salt = models.CharField(max_length=32, default=_new_salt, help_text="For observers' keys")
    left_out = models.JSONField(default=list, help_text="Pseudonyms that the rule ignores")
    rule = models.JSONField(default=dict, help_text="As last used")

    def __str__(self) -> str:
        return f"Eye tracking of {self.dataset}"


class Observer(models.Model):
    """A participant. A purged one stays as a row, so that no import brings them back."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="observers", db_index=False)
    pseudonym = models.CharField(max_length=200)
    key = models.CharField(max_length=32, blank=True, help_text="A digest of group and name")
    search_key = models.CharField(max_length=32, blank=True, help_text="Of the bare name")
    name = models.TextField(blank=True, help_text="Kept only on request, and shown only to admins")
    purged_at = models.DateTimeField(null=True)
    fingerprints = models.JSONField(default=list, help_text="Of the viewings that a purge deleted")
    leftovers = models.JSONField(default=list, help_text="Files that a purge has yet to delete")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "pseudonym"], name="pseudonyms")]

    def __str__(self) -> str:
        return self.pseudonym


class GazeImport(models.Model):
    """A tracker's export on its way in. Its files and their names go when it is done."""

    class Stage(models.TextChoices):
        UPLOADING = "uploading"
        PREVIEW = "preview"
        IMPORTING = "importing"
        DONE = "done"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="gaze_imports")
    stage = models.CharField(max_length=10, choices=Stage)
    token = models.CharField(max_length=32, default=_new_salt, help_text="Names its staging folder")
    manifest = models.JSONField(default=dict, help_text="An upload's [size, modified] by path")
    reading = models.JSONField(default=dict, help_text="The columns and detector asked for")
    problem = models.TextField(blank=True, help_text="Why it can't be read")
    choices = models.JSONField(default=dict, help_text="Matches, geometry and filters")
    outcome = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Export {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("annotation:gaze_import", args=[self.dataset_id, self.pk])

    @property
    def staging(self) -> Path:
        """Outside the store and its backups, since exports hold participants' names."""
        return settings.HOME / "gaze" / self.token


class Viewing(models.Model):
    """One observer's one look at a sample. A sample's current fixations are made from these."""

    observer = models.ForeignKey(Observer, models.CASCADE, related_name="viewings")
    sample = models.ForeignKey(Sample, models.PROTECT, related_name="viewings")
    fingerprint = models.CharField(max_length=32, help_text="Of what the export said")
    values = models.BinaryField(help_text="x, y, start and duration of each, little-endian doubles")
    degree = models.FloatField(null=True, help_text="Pixels of the sample to one degree")

    def __str__(self) -> str:
        return f"{self.observer} on {self.sample}"

    def rows(self) -> np.ndarray:
        import numpy as np

        return np.frombuffer(self.values, "<f8").reshape(-1, 4)


class Consistency(models.Model):
    """How a set's observers compare, worked out once."""

    fixations = models.OneToOneField(FixationSet, models.CASCADE, related_name="consistency")
    score = models.FloatField(null=True, help_text="Mean leave-one-out NSS")
    observers = models.JSONField(help_text="By pseudonym: fixations, milliseconds, NSS or null")

    def __str__(self) -> str:
        return f"Consistency of {self.fixations}"


class FoundObjects(models.Model):
    """What SAM last found at a sample's fixation clusters."""

    sample = models.OneToOneField(Sample, models.CASCADE, related_name="found_objects")
    stamp = models.CharField(max_length=32, help_text="Of the pixels and the fixations")
    regions = models.JSONField(help_text="Top, left, height, width and runs of each")

    def __str__(self) -> str:
        return f"Objects found in {self.sample}"


class GazeMask(models.Model):
    """How a mask came from gaze."""

    mask = models.OneToOneField(Mask, models.CASCADE, related_name="gaze")
    observers = models.JSONField(help_text="The pseudonyms of those whose fixations it used")
    rule = models.JSONField()
    purged_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Gaze behind {self.mask}"
