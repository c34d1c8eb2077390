from django.db import models
from django.urls import reverse

from datasets.models import Version
from modeling.models.evaluations import Evaluation
from modeling.models.runs import Run
from msod_site.jobs.models import Job


class Study(models.Model):
    """A paper's whole experiment. Its status is its job's."""

    class Paper(models.TextChoices):
        SONG = "song", "Song et al. 2020"
        MARTINEZ = "martinez", "Martínez et al. 2019"

    job = models.OneToOneField(Job, models.PROTECT, related_name="study")
    paper = models.CharField(max_length=20, choices=Paper)
    version = models.ForeignKey(Version, models.PROTECT, related_name="+", help_text="Scored on")
    source = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    settings = models.JSONField()

    def __str__(self) -> str:
        data = f"{self.source} → {self.version}" if self.source else self.version
        return f"{self.get_paper_display()} on {data}"

    def get_absolute_url(self) -> str:
        return reverse("modeling:study", args=[self.version.dataset_id, self.pk])


class Stage(models.Model):
    """A job that a study needs. Another study may have started it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="stages")
    name = models.CharField(max_length=100)
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    evaluation = models.ForeignKey(Evaluation, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_stage_each")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        made = self.evaluation or self.run
        return made.get_absolute_url() if made else self.job.result.get("url", "")

    @property
    def reused(self) -> bool:
        return self.job.created_at < self.study.job.created_at
