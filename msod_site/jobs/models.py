from django.conf import settings
from django.db import models
from django.utils import timezone


class Queue(models.TextChoices):
    SHORT = "short"
    LONG = "long"
    GPU = "gpu", "GPU"
    """For workers with a GPU. While none is alive, those of the long queue stand in."""


SLOTS: dict[str, int] = {Queue.SHORT: 2, Queue.LONG: 1}
"""How many jobs a worker runs at once in each of its two lanes."""


class Status(models.TextChoices):
    QUEUED = "queued", "Waiting"
    RUNNING = "running"
    WAITING = "waiting", "Waiting for its parts"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (Status.QUEUED, Status.RUNNING, Status.WAITING)
UNSUCCESSFUL = (Status.FAILED, Status.CANCELLED)


class Job(models.Model):
    """One piece of background work. This row is the truth; a Celery message only carries its id."""

    function = models.CharField(max_length=200, help_text="Dotted name, called with the params")
    params = models.JSONField(default=dict)
    title = models.CharField(max_length=300)
    queue = models.CharField(max_length=10, choices=Queue, default=Queue.SHORT)
    routine = models.BooleanField(default=False, help_text="Listed only when it fails")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    parent = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="children", help_text="Which created it"
    )
    parts = models.ManyToManyField(
        "self", symmetrical=False, related_name="wholes", help_text="What it last waited for"
    )
    home = models.CharField(
        max_length=32, blank=True, help_text="Set if it needs the files of one MSOD_HOME's machine"
    )

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    attempt = models.PositiveIntegerField(default=0, help_text="Raised by each claim")
    worker = models.CharField(max_length=300, blank=True, help_text="Who made the last claim")
    turn = models.CharField(max_length=100, blank=True, help_text="What this attempt has to itself")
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
    def badge(self) -> str:
        """The status's CSS class."""
        return Status.RUNNING if self.status == Status.WAITING else self.status

    @property
    def lane(self) -> Queue:
        return Queue.SHORT if self.home or self.queue == Queue.SHORT else Queue.LONG

    @property
    def can_retry(self) -> bool:
        return self.status in UNSUCCESSFUL

    @property
    def seconds(self) -> float:
        """How long it has run."""
        if self.started_at is None:
            return 0
        return ((self.finished_at or timezone.now()) - self.started_at).total_seconds()


class Worker(models.Model):
    """A running `msod worker` or `msod serve`. It removes its row when it stops."""

    name = models.CharField(max_length=300, unique=True, help_text="Host name and process id")
    home = models.CharField(max_length=32)
    device = models.CharField(max_length=300)
    queues = models.JSONField(default=list)
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Installation(models.Model):
    """One row. The store has a file of the same name, so a worker knows it has the right store."""

    name = models.CharField(max_length=32)

    def __str__(self) -> str:
        return self.name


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
