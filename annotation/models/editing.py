from django.db import models
from django.utils import timezone

from annotation.models.work import Assignment
from datasets.models import Revision


class Draft(models.Model):
    """What a person has on the canvas. It outlives a submission, so stale tabs stay detectable."""

    assignment = models.OneToOneField(
        Assignment, models.CASCADE, primary_key=True, related_name="draft"
    )
    runs = models.JSONField(help_text="Label, length, label, length… over the rows, end to end")
    note = models.TextField(blank=True)
    aids = models.JSONField(default=list)
    seconds = models.FloatField(default=0, help_text="Active time, earlier submissions included")
    writer = models.CharField(max_length=32, help_text="The browser tab that wrote it")
    count = models.PositiveIntegerField(default=0, help_text="How many changes that tab had made")
    submitted = models.BooleanField(default=False, help_text="Unchanged since it was submitted")
    saved_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Draft of {self.assignment}"


class WantedEmbedding(models.Model):
    """An image that someone will soon click on. The embedding job works through these."""

    revision = models.OneToOneField(Revision, models.CASCADE, primary_key=True, related_name="+")
    place = models.PositiveSmallIntegerField(help_text="In the person's queue; 0 is on screen")
    wanted_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True, help_text="Why it could not be embedded")

    def __str__(self) -> str:
        return f"Embedding of {self.revision.sample}"
