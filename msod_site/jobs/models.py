from django.conf import settings
from django.db import models
from django.utils import timezone


class Queue(models.TextChoices):
    SHORT = "short"
    LONG = "long"


class Status(models.TextChoices):
    QUEUED = "queued", "Waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (Status.QUEUED, Status.RUNNING)


class Job(models.Model):
    """One piece of background work. This row is the truth; a Celery message only carries its id."""

    function = models.CharField(max_length=200, help_text="Dotted name, called with the params")
    params = models.JSONField(default=dict)
    title = models.CharField(max_length=300)
    queue = models.CharField(max_length=10, choices=Queue, default=Queue.SHORT)
    routine = models.BooleanField(default=False, help_text="Listed only when it fails")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    attempt = models.PositiveIntegerField(default=0, help_text="Raised by each claim")
    losses = models.PositiveIntegerField(default=0, help_text="Attempts that died unexpectedly")
    progress = models.FloatField(default=0, help_text="0 to 1, of the current stage")
    message = models.CharField(max_length=300, blank=True)
    checkpoint = models.CharField(max_length=200, blank=True, help_text="A name in storage")
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)

    created_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now, help_text="Last message or heartbeat")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.title

    @property
    def active(self) -> bool:
        return self.status in ACTIVE

    @property
    def can_retry(self) -> bool:
        return self.status in (Status.FAILED, Status.CANCELLED)

    @property
    def seconds(self) -> float:
        """How long it has run."""
        if self.started_at is None:
            return 0
        return ((self.finished_at or timezone.now()) - self.started_at).total_seconds()


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log")
    at = models.DateTimeField(default=timezone.now)
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class Point(models.Model):
    """The values of a job's curves at one step."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="points")
    step = models.IntegerField()
    values = models.JSONField()

    def __str__(self) -> str:
        return f"step {self.step}"


class Picture(models.Model):
    """A look at the work in progress, such as a grid of generated images."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="pictures")
    caption = models.CharField(max_length=300)
    sha256 = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.caption
