from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from datasets.models.samples import Sample
from msod_site.storage import blobs

if TYPE_CHECKING:
    import numpy as np


class Mask(models.Model):
    """An 8-bit label image on its sample's grid: 0 is background, 1 to 255 are objects."""

    class Origin(models.TextChoices):
        DRAWN = "drawn"
        IMPORTED = "imported"
        MERGED = "merged"
        PROPOSED = "proposed", "Proposed by a model"

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="masks")
    sha256 = models.CharField(max_length=64)
    origin = models.CharField(max_length=10, choices=Origin)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    coverage = models.FloatField(help_text="The salient share of the pixels")
    doubt = models.FloatField(null=True, help_text="0 to 1: how unsure the proposing model was")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.get_origin_display()} mask of {self.sample}"

    def get_absolute_url(self) -> str:
        return reverse("datasets:mask", args=[self.sample.dataset_id, self.pk])

    def labels(self) -> np.ndarray:
        from datasets.formats.masks import decode_mask

        return decode_mask(blobs.read_bytes(self.sha256))


class GroundTruth(models.Model):
    """A mask that was accepted for a sample, and how it came about.

    Appended. Only `stale` and `purged_at` ever change, and no version depends on them.
    """

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="truths")
    mask = models.ForeignKey(Mask, models.RESTRICT, related_name="+")
    method = models.CharField(max_length=60, help_text='Such as "imported" or "majority"')
    inputs = models.ManyToManyField(Mask, related_name="+")
    soft_map = models.CharField(max_length=64, blank=True, help_text="SHA-256 of a grey PNG")
    note = models.TextField(blank=True, help_text="What was decided, and why")
    stale = models.BooleanField(default=False, help_text="A mask was submitted after it was made")
    purged_at = models.DateTimeField(null=True, help_text="When gaze that it used was purged")
    original = models.JSONField(null=True, help_text="The imported file: name, sha256, bytes")
    imported_by = models.ForeignKey("Import", models.PROTECT, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Ground truth of {self.sample} ({self.method})"


class Blindfold(models.Model):
    """Withholds other people's masks of a sample from someone who may yet have to label it."""

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="blindfolds", db_index=False
    )
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="blindfolds")
    scope = models.BigIntegerField(help_text="The id of the campaign that needs it")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "sample", "scope"], name="one_blindfold_each")
        ]

    def __str__(self) -> str:
        return f"{self.sample} is withheld from {self.user}"
