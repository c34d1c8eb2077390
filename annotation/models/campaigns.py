from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from datasets.models import Dataset, GroundTruth, Sample
from msod_site.jobs.models import Job
from msod_site.prepared import prepared

if TYPE_CHECKING:
    from annotation.models.work import Assignment


class Method(models.TextChoices):
    """The ways to merge, by their names in `annotation.consensus`."""

    MAJORITY = "majority"
    STAPLE = "staple", "STAPLE"
    AT_LEAST = "at-least", "At least k"
    UNION = "union"
    INTERSECTION = "intersection"


class Campaign(models.Model):
    """Some samples, the people who label them, and how their masks become ground truth."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="campaigns")
    name = models.CharField(max_length=80)
    guidelines = models.TextField(blank=True)
    query = models.TextField(blank=True, help_text="The filter that chose its samples")
    raters = models.PositiveSmallIntegerField(default=3)
    adaptive = models.BooleanField(default=False, help_text="Two first; more where they disagree")
    adaptive_iou = models.FloatField(default=0.85, help_text="Two raters agree from this IoU up")
    method = models.CharField(max_length=12, choices=Method, default=Method.MAJORITY)
    min_votes = models.PositiveSmallIntegerField(default=2, help_text='The k of "at least k"')
    accept_from = models.FloatField(
        null=True, default=0.8, help_text="The agreement that needs no review; null reviews all"
    )
    all_annotators = models.BooleanField(default=True, help_text="Including those who join later")
    allow_proposals = models.BooleanField(default=False)
    show_gaze = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    ended = models.BooleanField(default=False)
    for_corrections = models.BooleanField(
        default=False, help_text="Unlisted: holds corrections of samples that are in no campaign"
    )
    for_gaze = models.BooleanField(
        default=False, help_text="Unlisted: holds the masks from gaze that go to review alone"
    )
    merge_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        if self.for_gaze:
            return reverse("annotation:gaze", args=[self.dataset_id])
        return reverse("annotation:campaign", args=[self.dataset_id, self.pk])

    @property
    def first_raters(self) -> int:
        return min(self.raters, 2) if self.adaptive else self.raters

    @classmethod
    def lock(cls, pk: int) -> Campaign:
        """Read afresh. Call first in a transaction, in which nobody else can change it."""
        if found := _campaign(pk):
            return found[0]
        raise cls.DoesNotExist


@prepared
def _campaign(pk: int) -> models.QuerySet[Campaign]:
    return Campaign.objects.select_related("dataset").filter(pk=pk)


class Seat(models.Model):
    """A person who was put into a campaign or taken out. It overrides `all_annotators`."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="seats")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    active = models.BooleanField(default=True)
    blindfolded = models.BooleanField(default=False, help_text="Gave up a reviewer's sight")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "user"], name="one_seat_each")]

    def __str__(self) -> str:
        return f"{self.user} in {self.campaign}"


class Item(models.Model):
    """One sample in one campaign: how far it has come, and how well its raters agree."""

    class State(models.TextChoices):
        LABELLING = "labelling"
        REVIEW = "review"
        DONE = "done"
        DROPPED = "dropped", "Without a mask when its campaign ended"

    EVERYONE = 30_000
    """What a gold sample wants."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="items", db_index=False)
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="items", db_index=False)
    batch = models.PositiveIntegerField(help_text="The queue works through these in order")
    gold = models.BooleanField(default=False, help_text="Scores annotators, and is never merged")
    state = models.CharField(max_length=10, choices=State, default=State.LABELLING)
    wanted = models.PositiveSmallIntegerField()
    taken = models.PositiveSmallIntegerField(default=0, help_text="Assignments that hold a place")

    edition = models.PositiveIntegerField(default=0, help_text="Raised when its votes change")
    due = models.BooleanField(default=False, help_text="Waits for the merging job")
    reviewed = models.BooleanField(default=False, help_text="So only a person may settle it")
    reopened = models.BooleanField(default=False, help_text="Sent back after its masks were shown")
    reason = models.CharField(max_length=300, blank=True, help_text="Why it needs review")
    truth = models.ForeignKey(GroundTruth, models.SET_NULL, null=True, related_name="+")

    agreement = models.FloatField(null=True, help_text="Mean pairwise IoU")
    boundary_f = models.FloatField(null=True)
    kappa = models.FloatField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["sample", "campaign"], name="one_item_each"),
            models.CheckConstraint(
                condition=models.Q(taken__lte=models.F("wanted")), name="never_over_assigned"
            ),
        ]
        indexes = [
            # These two hold every column that counting reads, so a count never reads the table.
            models.Index(
                fields=[
                    *("campaign", "state", "batch"),
                    *("sample", "gold", "reopened", "taken", "wanted"),
                ],
                name="queue",
            ),
            models.Index(fields=["sample", "state", "gold", "campaign"], name="spoken_for"),
            models.Index(fields=["state", "agreement", "id", "campaign"], name="worst_first"),
            models.Index(fields=["campaign"], condition=models.Q(due=True), name="due"),
        ]

    def __str__(self) -> str:
        return f"{self.sample} in {self.campaign}"

    def handed_in(self) -> models.QuerySet[Assignment]:
        """The assignments whose masks are in, in a steady order."""
        submitted = self.assignments.filter(status="submitted")
        return submitted.select_related("latest__mask", "user").order_by("pk")
