from collections.abc import Iterator

from django.db import models
from django.urls import reverse

from datasets.models import Version
from msod_site.jobs.models import Job


class Recipe(models.TextChoices):
    QUICK = "quick", "Saliency model"
    CYCLEGAN = "cyclegan", "Pseudo-NIR"
    ADAPT = "adapt", "Adaptation"


class Run(models.Model):
    """One training, with all that it takes to repeat it. Its status is its job's."""

    job = models.OneToOneField(Job, models.PROTECT, related_name="run")
    recipe = models.CharField(max_length=30, choices=Recipe)
    source = models.ForeignKey(Version, models.PROTECT, related_name="+")
    source_hash = models.CharField(max_length=64)
    target = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    target_hash = models.CharField(max_length=64, blank=True)
    start = models.ForeignKey("TrainedModel", models.PROTECT, null=True, related_name="+")
    translator = models.ForeignKey("TrainedModel", models.PROTECT, null=True, related_name="+")
    settings = models.JSONField(help_text="Every setting of the recipe, the seed among them")
    environment = models.JSONField(default=dict, help_text="Package versions and hardware")

    def __str__(self) -> str:
        return f"{self.recipe}-{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("modeling:run", args=[self.source.dataset_id, self.pk])

    @property
    def data(self) -> str:
        return f"{self.source} → {self.target}" if self.target else str(self.source)


class TrainedModel(models.Model):
    """The weights that a run ended with."""

    class Kind(models.TextChoices):
        SALIENCY = "saliency"
        TRANSLATOR = "translator"

    name = models.CharField(max_length=80, unique=True)
    kind = models.CharField(max_length=20, choices=Kind)
    run = models.OneToOneField(Run, models.PROTECT, related_name="trained")
    sha256 = models.CharField(max_length=64, help_text="Of a safetensors file in the store")
    settings = models.JSONField(help_text="The network's, which an adapted model inherits")
    outcome = models.JSONField(help_text="Steps, the selected step and its validation scores")

    def __str__(self) -> str:
        return self.name

    @property
    def bands(self) -> list[int]:
        return self.settings.get("bands", [])

    def lineage(self) -> Iterator["TrainedModel"]:
        """This model, the one that it started from, and so on."""
        yield self
        if self.run.start:
            yield from self.run.start.lineage()
