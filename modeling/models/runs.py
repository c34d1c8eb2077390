from typing import Any

from django.db import models
from django.db.models import Q, QuerySet
from django.urls import reverse

from datasets.models import Dataset, Entry, Subset, Version
from msod_site.jobs.models import Job


class Recipe(models.TextChoices):
    QUICK = "quick", "Saliency model"
    PAIRED = "paired", "Paired pseudo-NIR"
    CYCLEGAN = "cyclegan", "Pseudo-NIR"
    ADAPT = "adapt", "Adaptation"
    FCN = "fcn", "Song’s FCN"
    DCL = "dcl", "DCL"
    FIT = "fit", "Fitted detector"
    UPLOAD = "upload", "Uploaded model"


class Run(models.Model):
    """One training, with all that it takes to repeat it. Its status is its job's.

    An uploaded model has one too, with no source.
    """

    job = models.OneToOneField(Job, models.PROTECT, related_name="run")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="+")
    recipe = models.CharField(max_length=30, choices=Recipe)
    source = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    source_hash = models.CharField(max_length=64, blank=True)
    target = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    target_hash = models.CharField(max_length=64, blank=True)
    transductive = models.BooleanField(default=False, help_text="It sees all the target's images")
    start = models.ForeignKey("TrainedModel", models.PROTECT, null=True, related_name="+")
    translator = models.ForeignKey("TrainedModel", models.PROTECT, null=True, related_name="+")
    settings = models.JSONField(help_text="Every setting of the recipe, the seed among them")
    flops = models.FloatField(default=0, help_text="As estimated, to calibrate later estimates")
    environment = models.JSONField(default=dict, help_text="Package versions and hardware")

    def __str__(self) -> str:
        return f"{self.recipe}-{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("modeling:run", args=[self.dataset_id, self.pk])

    @property
    def data(self) -> str:
        if self.source is None:
            return "trained elsewhere"
        return f"{self.source} → {self.target}" if self.target else str(self.source)

    @property
    def saw_test_images(self) -> bool:
        """Whether it is transductive, or any run that shaped it was."""
        return self.transductive or any(each.run.saw_test_images for _, each in self.parents())

    def source_read(self) -> Q:
        """The entries of its source that it learns from or is checked on."""
        unchecked = self.recipe in (Recipe.CYCLEGAN, Recipe.FIT)
        subsets = [Subset.TRAIN] if unchecked else [Subset.TRAIN, Subset.VAL]
        return Q(version=self.source_id, subset__in=subsets)

    def parents(self) -> list[tuple[str, TrainedModel]]:
        """The models that shaped it, each with its part."""
        # By dataset: a version that is frozen from a pseudo-NIR dataset later has the same images.
        homes = [version.dataset_id for version in (self.source, self.target) if version]
        made = PseudoVersion.objects.filter(dataset__in=homes)
        parents = [("Started from", self.start), ("Pseudo-NIR by", self.translator)]
        parents += [("Pseudo-NIR by", each.translator) for each in made]
        return [(part, model) for part, model in parents if model]


class TrainedModel(models.Model):
    """The weights that a run ended with."""

    class Kind(models.TextChoices):
        SALIENCY = "saliency"
        TRANSLATOR = "translator"
        DETECTOR = "detector"

    name = models.CharField(max_length=80, unique=True)
    kind = models.CharField(max_length=20, choices=Kind)
    run = models.OneToOneField(Run, models.PROTECT, related_name="trained")
    sha256 = models.CharField(max_length=64, help_text="Of a safetensors file in the store")
    settings = models.JSONField(help_text="The network's, which an adapted model inherits")
    network = models.CharField(max_length=20, help_text="The kind that its file names")
    outcome = models.JSONField(help_text="Steps, the selected step and its validation scores")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return self.run.get_absolute_url()

    @classmethod
    def fields_from(cls, header: dict[str, Any]) -> dict[str, Any]:
        """What the header of a model file says of the model."""
        network = header["kind"]
        named = {"detector": header["name"]} if network == cls.Kind.DETECTOR else {}
        kind = network if network in cls.Kind.values else cls.Kind.SALIENCY
        return {"kind": kind, "network": network, "settings": header["settings"] | named}

    @property
    def bands(self) -> list[int]:
        return self.settings.get("bands", [])

    def lineage(self) -> list[TrainedModel]:
        """This model, then every model that shaped it, each once."""
        found = [self]
        for model in found:
            found += [parent for _, parent in model.run.parents() if parent not in found]
        return found

    def supervised_on(self) -> QuerySet[Entry]:
        """The samples whose masks it or an ancestor was trained or selected on."""
        seen = Q(pk__in=[])
        for model in self.lineage():
            if model.run.source_id and model.kind != self.Kind.TRANSLATOR:
                seen |= model.run.source_read()
        return Entry.objects.filter(seen, ground_truth__isnull=False)

    def looked_at(self) -> QuerySet[Entry]:
        """The samples whose images it or an ancestor learned from without their masks."""
        seen = Q(pk__in=[])
        for model in self.lineage():
            run = model.run
            if run.target_id:
                subsets = Subset.values if run.transductive else [Subset.TRAIN]
                seen |= Q(version=run.target_id, subset__in=subsets)
            if run.source_id and model.kind == self.Kind.TRANSLATOR:
                seen |= run.source_read()
        return Entry.objects.filter(seen)


class PseudoVersion(models.Model):
    """A copy of a version in which a translator made each RGB image's NIR view."""

    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    source = models.ForeignKey(Version, models.PROTECT, related_name="+")
    translator = models.ForeignKey(TrainedModel, models.PROTECT, related_name="pseudo_versions")
    dataset = models.OneToOneField(Dataset, models.PROTECT, related_name="+")
    version = models.OneToOneField(Version, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "translator"], name="made_once")]

    def __str__(self) -> str:
        return f"{self.source} with pseudo-NIR by {self.translator}"
