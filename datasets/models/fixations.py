from typing import TYPE_CHECKING

from django.db import models
from django.utils import timezone

from datasets.models.samples import Sample
from msod_site.storage import blobs

if TYPE_CHECKING:
    import numpy as np

    from datasets.formats.fixations import Fixations


class FixationSet(models.Model):
    """All observers' fixations on a sample at one moment. Appended; only a purge changes one."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="fixation_sets")
    frozen_sha256 = models.CharField(max_length=64, help_text="What versions hash. Names no file")
    sha256 = models.CharField(max_length=64, help_text="Of the CSV; differs only after a purge")
    sigma = models.FloatField(help_text="Of the density map, in pixels of the sample")
    count = models.PositiveIntegerField()
    observers = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.count} fixations on {self.sample}"

    def points(self) -> Fixations:
        from datasets.formats.fixations import decode_fixations

        return decode_fixations(blobs.read_bytes(self.sha256))

    def density(self, shape: tuple[int, int]) -> np.ndarray:
        return self.points().density(shape, self.sigma)
