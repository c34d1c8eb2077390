from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from datasets.imaging.spec import SceneSpec
from datasets.models.people import Dataset
from datasets.models.tags import TagSet
from msod_site.storage import blobs

if TYPE_CHECKING:
    from datasets.imaging.scene import Scene


class Alignment(models.TextChoices):
    """What is known of how a sample's views or bands line up."""

    NONE = "", "One view"
    ALIGNED = "aligned", "Aligned as captured"
    UNSURE = "unsure", "Could not be checked"
    OFF = "off", "Misaligned"
    ACCEPTED = "accepted", "Alignment accepted"


IN_USE = models.Q(archived__in=[False])
"""Samples that are not archived. SQLite seeks in an index for this, but not for `NOT archived`."""


class Sample(models.Model):
    """One scene on one pixel grid, which never changes size."""

    KINDS = {"rgb": "RGB image", "pair": "Pair", "cube": "Cube"}

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="samples", db_index=False)
    name = models.CharField(max_length=200)
    key = models.CharField(max_length=600, help_text="The name, case-folded")
    stem = models.CharField(max_length=600, help_text="The key, before any folder prefix")
    folder = models.TextField(help_text="Where it came from, which tells namesakes apart")
    kind = models.CharField(max_length=4, choices=KINDS)
    height = models.PositiveIntegerField()
    width = models.PositiveIntegerField()
    tagset = models.ForeignKey(TagSet, models.PROTECT, db_index=False)
    archived = models.BooleanField(default=False)
    alignment = models.CharField(max_length=8, choices=Alignment, blank=True)
    added_by = models.ForeignKey(
        "Import", models.PROTECT, null=True, related_name="samples", db_index=False
    )
    copy_of = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="+", help_text="Whose masks it shares"
    )

    # Null only inside the transaction that creates the sample.
    current = models.ForeignKey("Revision", models.RESTRICT, null=True, related_name="+")
    ground_truth = models.ForeignKey("GroundTruth", models.RESTRICT, null=True, related_name="+")
    fixations = models.ForeignKey("FixationSet", models.RESTRICT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="sample_names")]
        indexes = [
            # Holds every column that browsing filters on, so a filter never reads the table.
            models.Index(
                fields=[
                    *("dataset", "archived", "key"),
                    *("tagset", "kind", "ground_truth", "alignment", "added_by"),
                ],
                name="browse",
            ),
            # The same by tags, so that counting a tag's samples reads only those.
            models.Index(
                fields=[
                    *("dataset", "archived", "tagset"),
                    *("kind", "ground_truth", "alignment", "added_by", "key"),
                ],
                name="tally",
            ),
            models.Index(fields=["dataset", "stem"], name="namesakes"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:sample", args=[self.dataset_id, self.pk])

    @property
    def revision(self) -> Revision:
        """The current revision. Use `select_related("current")` when reading many."""
        assert self.current is not None
        return self.current

    @property
    def tags(self) -> dict[str, str]:
        return self.tagset.tags


class Revision(models.Model):
    """A sample's files and how they are read. Appended, never changed, since versions name it."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="revisions")
    spec: models.JSONField[SceneSpec] = models.JSONField()
    originals = models.JSONField(help_text="Each file as it came: slot, name, sha256, bytes")
    fingerprints = models.JSONField(default=list, help_text="A perceptual hash per view, in hex")
    reason = models.CharField(max_length=200)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.reason

    def scene(self) -> Scene:
        from datasets.imaging.scene import Scene

        return Scene(self.spec, blobs.local_path)


class AlignmentProposal(models.Model):
    """An estimate that waits for a person. It holds only while its revision is the current one."""

    revision = models.OneToOneField(Revision, models.CASCADE, related_name="proposal")
    matrices = models.JSONField(help_text="By band; a pair's NIR is band 3")
    confident = models.BooleanField()
    shift = models.FloatField(help_text="The furthest that it moves a pixel")
    for_rig = models.BooleanField(help_text="Combined from several samples")

    def __str__(self) -> str:
        return f"Move by up to {self.shift:.1f} px"
