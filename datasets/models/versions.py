from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from datasets.models.masks import GroundTruth, Mask
from datasets.models.people import Dataset
from datasets.models.samples import Revision, Sample
from datasets.models.tags import TagSet
from msod_site.jobs.models import Job


class Subset(models.TextChoices):
    TRAIN = "train"
    VAL = "val", "Validation"
    TEST = "test"


class Version(models.Model):
    """A dataset at one moment, split into subsets. What its hash covers never changes."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    hash = models.CharField(max_length=64)
    ratio = models.CharField(max_length=60, help_text="Of lists, their lengths")
    seed = models.BigIntegerField()
    split = models.JSONField(default=dict, help_text="The rest of how it was chosen and split")
    fold = models.PositiveSmallIntegerField(default=0, help_text="From 1, if it is one of k folds")
    about = models.JSONField(default=dict, help_text="The dataset's name, licence and so on, then")
    warnings = models.JSONField(default=list, help_text="Where its split leaks or is uneven")
    leaks = models.JSONField(default=list, help_text="Groups on two sides: names by subset")
    notes = models.TextField(blank=True)
    counts = models.JSONField(help_text="Samples by subset")
    labelled = models.JSONField(help_text="Samples with ground truth, by subset")
    gazed = models.JSONField(default=dict, help_text="Samples with fixations, by subset")
    kinds = models.JSONField(help_text="Samples by kind")
    purged_at = models.DateTimeField(null=True, help_text="When an observer was purged from it")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dataset", "number"], name="version_numbers")
        ]

    def __str__(self) -> str:
        return f"{self.dataset.name}@{self.number}"

    def get_absolute_url(self) -> str:
        return reverse("datasets:version", args=[self.dataset_id, self.number])

    @property
    def size(self) -> int:
        return sum(self.counts.values())


class Entry(models.Model):
    """One sample as a version froze it."""

    version = models.ForeignKey(Version, models.PROTECT, related_name="entries", db_index=False)
    name = models.CharField(max_length=200)
    subset = models.CharField(max_length=5, choices=Subset)
    sample = models.ForeignKey(Sample, models.PROTECT, related_name="entries")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    ground_truth = models.ForeignKey(GroundTruth, models.PROTECT, null=True, related_name="+")
    fixations = models.ForeignKey("FixationSet", models.PROTECT, null=True, related_name="+")
    tagset = models.ForeignKey(TagSet, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "name"], name="entry_names")]

    def __str__(self) -> str:
        return self.name

    @property
    def tags(self) -> dict[str, str]:
        return self.tagset.tags


class Export(models.Model):
    """A version's zip in one format. A version never changes, so it is made once."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="exports")
    options = models.JSONField(help_text="The format, and what it includes")
    job = models.OneToOneField(Job, models.PROTECT, related_name="export")
    sha256 = models.CharField(max_length=64, blank=True, help_text="Blank until it is made")
    size = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"{self.version} as {self.options['format']}"


class Signature(models.Model):
    """Who drew a mask that came in an archive export, and so has no account here."""

    mask = models.OneToOneField(Mask, models.CASCADE, primary_key=True, related_name="signature")
    rater = models.CharField(max_length=20)

    def __str__(self) -> str:
        return self.rater
