from django.db import models
from django.urls import reverse

from datasets.models import Entry, Version
from modeling.models.runs import TrainedModel
from msod_site.jobs.models import Job


class Evaluation(models.Model):
    """A model's scores on the labelled samples of a version's test subset."""

    job = models.OneToOneField(Job, models.PROTECT, related_name="evaluation")
    model = models.ForeignKey(TrainedModel, models.PROTECT, related_name="evaluations")
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    version_hash = models.CharField(max_length=64)
    environment = models.JSONField(default=dict, help_text="Package versions and hardware")
    overall = models.JSONField(null=True, help_text="A metrics Summary, once the job is done")
    by_tag = models.JSONField(default=dict, help_text="A Summary by facet and value")
    seen = models.PositiveIntegerField(
        default=0, help_text="Test images whose masks the model was trained or selected on"
    )

    def __str__(self) -> str:
        return f"{self.model} on {self.version}"

    def get_absolute_url(self) -> str:
        return reverse("modeling:evaluation", args=[self.version.dataset_id, self.pk])


class ImageResult(models.Model):
    """One sample's predicted map and its scores."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="results")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")
    sha256 = models.CharField(max_length=64, help_text="Of the map, a grey PNG in the store")
    mae = models.FloatField(help_text="Repeated from the scores, to sort by")
    scores = models.JSONField(help_text="A metrics ImageScores")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["evaluation", "entry"], name="one_result_each")
        ]

    def __str__(self) -> str:
        return str(self.entry)
