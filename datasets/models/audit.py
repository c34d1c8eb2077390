from django.db import models
from django.utils import timezone

from datasets.models.people import Dataset


class AuditEntry(models.Model):
    """One change to ground truth, versions or roles. All text, so it outlives what it names."""

    class Topic(models.TextChoices):
        TRUTH = "truth", "Ground truth"
        VERSION = "version", "Versions"
        ROLE = "role", "Roles"
        PURGE = "purge", "Purges"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="audit")
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=150, blank=True, help_text="Blank for a command or a rule")
    topic = models.CharField(max_length=10, choices=Topic)
    subject = models.CharField(max_length=300, help_text="The sample, version or person")
    change = models.TextField()

    def __str__(self) -> str:
        return f"{self.subject}: {self.change}"
