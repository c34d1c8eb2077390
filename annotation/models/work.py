from django.conf import settings
from django.db import models
from django.utils import timezone

from annotation.models.campaigns import Campaign, Item
from datasets.models import Mask, Sample


class Assignment(models.Model):
    """One person's turn at one sample."""

    class Status(models.TextChoices):
        OPEN = "open"
        SUBMITTED = "submitted"
        SKIPPED = "skipped"
        RETURNED = "returned"
        RELEASED = "released"

    LOOKED = "Looked at the other masks"
    """The `skip_reason` of a reviewer who chose to see a sample rather than label it."""

    campaign = models.ForeignKey(
        Campaign, models.CASCADE, related_name="assignments", db_index=False
    )
    sample = models.ForeignKey(Sample, models.PROTECT, related_name="assignments")
    item = models.ForeignKey(
        Item, models.CASCADE, null=True, related_name="assignments", help_text="Null if correcting"
    )
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="assignments")
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    is_correction = models.BooleanField(default=False)
    from_gaze = models.BooleanField(default=False, help_text="A vote that takes no rater's place")
    start_mask = models.ForeignKey(Mask, models.SET_NULL, null=True, related_name="+")
    sources = models.ManyToManyField(Mask, related_name="+", help_text="What a correction is of")
    latest = models.ForeignKey("Submission", models.PROTECT, null=True, related_name="+")
    skip_reason = models.CharField(max_length=300, blank=True)
    left_out = models.BooleanField(default=False, help_text="A reviewer took it out of the merge")
    reserved_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, help_text="Null while it is only a look-ahead")
    touched_at = models.DateTimeField(default=timezone.now)
    active_seconds = models.FloatField(default=0, help_text="Over all its submissions")

    # Of the latest submission, once the merging job has seen it.
    agreement = models.FloatField(null=True, help_text="IoU with the majority of the others")
    sensitivity = models.FloatField(null=True)
    specificity = models.FloatField(null=True)
    gold_iou = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "user"], name="one_turn_each")]
        indexes = [models.Index(fields=["campaign", "status", "user"], name="turns")]

    def __str__(self) -> str:
        return f"{self.sample} for {self.user}"

    @property
    def mask(self) -> Mask:
        """Of the latest submission. Use `select_related("latest__mask")` when reading many."""
        assert self.latest is not None
        return self.latest.mask


class Submission(models.Model):
    """A mask that someone handed in. Appended, never changed."""

    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="submissions")
    mask = models.ForeignKey(Mask, models.PROTECT, related_name="+")
    note = models.TextField(blank=True)
    aids = models.JSONField(default=list, help_text="The names of the assisting tools used")
    active_seconds = models.FloatField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Submission of {self.assignment}"


class Comment(models.Model):
    """A reviewer's remark on returned work, pinned to a place in the sample's pixels."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="comments")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    x = models.FloatField()
    y = models.FloatField()
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text
