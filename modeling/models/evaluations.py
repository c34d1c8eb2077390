from typing import TYPE_CHECKING
from urllib.parse import quote

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from datasets.models import Dataset, Entry, Subset, TagSet, Version
from modeling.evaluating.tables import Mark
from modeling.models.runs import TrainedModel
from msod_site.jobs.models import Job

if TYPE_CHECKING:
    from modeling.evaluating.methods import Method
    from modeling.metrics.scores import Scores

SEEN = Mark(
    "seen in training",
    "the model or an ancestor was trained or selected on some of these images, or on "
    "near-duplicates of them, so the scores are too good.",
    disqualifies=True,
)
TRANSDUCTIVE = Mark(
    "transductive", "the model or an ancestor saw some of these images, without their masks."
)
UNKNOWN = Mark("training unknown", "it was made elsewhere, and may have seen these images.")
PURGED = Mark("purged", "an observer was removed from this version after it was frozen.")


class MapSet(models.Model):
    """The saliency maps of a method that was run elsewhere. It never changes."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="map_sets")
    name = models.CharField(max_length=80)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "name"], name="map_set_names")]

    def __str__(self) -> str:
        return self.name


class UploadedMap(models.Model):
    map_set = models.ForeignKey(MapSet, models.CASCADE, related_name="maps")
    path = models.TextField(help_text="Within the upload. Its stem names the sample")
    sha256 = models.CharField(max_length=64, help_text="Of a grey PNG in the store")

    def __str__(self) -> str:
        return self.path


class Evaluation(models.Model):
    """A method's scores on the samples of a version that have ground truth or fixations."""

    job = models.OneToOneField(Job, models.PROTECT, related_name="evaluation")
    model = models.ForeignKey(TrainedModel, models.PROTECT, null=True, related_name="evaluations")
    detector = models.CharField(max_length=20, blank=True)
    maps = models.ForeignKey(MapSet, models.CASCADE, null=True, related_name="evaluations")
    mode = models.CharField(max_length=20, default="auto")
    revision = models.CharField(
        max_length=64, help_text="Changes with the method's or metrics' code"
    )
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    version_hash = models.CharField(max_length=64)
    subsets = models.CharField(max_length=20, default=Subset.TEST, help_text='Joined by "+"')
    environment = models.JSONField(default=dict, help_text="Package versions and hardware")
    overall = models.JSONField(null=True, help_text="`Scores.summary()`, once the job is done")
    by_tag = models.JSONField(default=dict, help_text="The same, by facet and value")
    seen = models.PositiveIntegerField(
        default=0, help_text="Images whose masks the model was trained or selected on"
    )
    transductive = models.PositiveIntegerField(
        default=0, help_text="Other images that it saw, without their masks"
    )
    foreign = models.BooleanField(default=False, help_text="What it was trained on is not known")

    def __str__(self) -> str:
        return f"{self.label} on {self.data}"

    def get_absolute_url(self) -> str:
        return reverse("modeling:evaluation", args=[self.version.dataset_id, self.pk])

    @property
    def leaderboard_url(self) -> str:
        url = reverse("modeling:leaderboard", args=[self.version.dataset_id, self.version.number])
        return url if self.subsets == Subset.TEST else f"{url}?subsets={quote(self.subsets)}"

    @property
    def method(self) -> Method:
        from modeling.evaluating.methods import Method

        return Method(self.model, self.detector, self.maps, self.mode)

    @property
    def label(self) -> str:
        return str(self.method)

    @property
    def data(self) -> str:
        """The version, and the subsets unless they are just the test subset."""
        unusual = self.subsets != Subset.TEST
        return f"{self.version} ({self.subsets})" if unusual else str(self.version)

    @property
    def marks(self) -> list[Mark]:
        """Show these wherever a score of this evaluation is shown."""
        applies = {
            SEEN: self.seen,
            TRANSDUCTIVE: self.transductive,
            UNKNOWN: self.foreign,
            PURGED: self.version.purged_at,
        }
        return [mark for mark, cause in applies.items() if cause]

    def entries(self) -> models.QuerySet[Entry]:
        """What it scores."""
        entries = self.version.entries.filter(subset__in=self.subsets.split("+"))
        entries = entries.filter(Q(ground_truth__isnull=False) | Q(fixations__isnull=False))
        related = ("revision", "ground_truth__mask", "fixations", "tagset")
        return entries.select_related(*related).order_by("pk")

    def scores(self) -> Scores:
        """Every image's scores as arrays. They include samples that a person may not see."""
        from modeling.metrics.scores import Image, Scores

        rows = list(self.results.values_list("entry__name", "entry__tagset", "scores", "histogram"))
        tags = {pk: each.tags for pk, each in TagSet.objects.in_bulk({r[1] for r in rows}).items()}
        return Scores.of(Image(row[0], tags[row[1]], row[2], row[3]) for row in rows)


class ImageResult(models.Model):
    """One sample's map and its scores. Later evaluations find it by its keys, and reuse it."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="results")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")
    sha256 = models.CharField(max_length=64, help_text="Of the map, a grey PNG in the store")
    map_key = models.CharField(max_length=64, db_index=True, help_text="The method and the scene")
    scores_key = models.CharField(max_length=64, db_index=True, help_text="Those, and the truth")
    scores = models.JSONField(help_text="By metric, without the undefined ones")
    histogram = models.BinaryField(null=True, help_text="From which its curves are drawn")
    seen = models.BooleanField(default=False, help_text="The model was trained or selected on it")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["evaluation", "entry"], name="one_result_each")
        ]

    def __str__(self) -> str:
        return str(self.entry)
