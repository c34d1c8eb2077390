from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from datasets.models.people import Dataset
from datasets.models.samples import Sample
from msod_site.jobs.models import Job


class Import(models.Model):
    """One batch of files on its way into a dataset, and afterwards the record of it."""

    class Stage(models.TextChoices):
        UPLOADING = "uploading"
        PREVIEW = "preview"
        IMPORTING = "importing"
        DONE = "done"
        UNDOING = "undoing", "Being undone"
        UNDONE = "undone"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="imports")
    label = models.CharField(max_length=200)
    server_path = models.TextField(blank=True, help_text="Empty for an upload")
    confined = models.BooleanField(default=True, help_text="Links may not lead out of the folder")
    manifest = models.JSONField(default=dict, help_text="An upload's [size, modified] by path")
    rule = models.JSONField(default=dict)
    stage = models.CharField(max_length=10, choices=Stage)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        # This app's routes alone: loading the whole site's would cost a command half a second.
        return reverse("import", "datasets.urls", args=[self.dataset_id, self.pk])

    @property
    def staging(self) -> Path:
        """Holds uploaded and unpacked files until they are imported or discarded."""
        return settings.HOME / "imports" / str(self.pk)


class PreviewRow(models.Model):
    """What an import would do with one capture."""

    batch = models.ForeignKey(Import, models.CASCADE, related_name="preview")
    flagged = models.BooleanField(help_text="Has something to say, so it is shown first")
    data = models.JSONField()
    thumbnail = models.TextField(help_text="A data: URL")

    def __str__(self) -> str:
        return self.data["name"]


class ImportChange(models.Model):
    """What an import did to one sample, so that it can be undone."""

    batch = models.ForeignKey(Import, models.CASCADE, related_name="changes")
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="import_changes")
    before = models.JSONField(null=True, help_text="The fields that changed; null if it was added")
    after = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"{self.batch} changed {self.sample}"


class CameraProfile(models.Model):
    """How to read the cubes of a camera whose files don't say. Shared by the whole lab."""

    name = models.CharField(max_length=80, unique=True)
    bands = models.PositiveIntegerField()
    band_axis = models.SmallIntegerField(null=True)
    settings = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.name
