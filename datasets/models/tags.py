from functools import cached_property

from django.db import models

from datasets.models.people import Dataset


class Facet(models.Model):
    """A question asked of every sample, such as its situation, and the answers on offer."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="facets")
    name = models.CharField(max_length=60)
    values = models.JSONField(default=list)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["dataset", "name"], name="facet_names")]

    def __str__(self) -> str:
        return self.name


class TagSet(models.Model):
    """One combination of tags, shared by every sample that has exactly those, and never changed.

    Few combinations exist, so a filter on any number of facets is one integer test per sample.
    """

    text = models.TextField(unique=True, help_text="Sorted lines of facet, tab, value")

    def __str__(self) -> str:
        return ", ".join(self.tags.values())

    @cached_property
    def tags(self) -> dict[str, str]:
        return self.decode(self.text)

    @staticmethod
    def encode(tags: dict[str, str]) -> str:
        """Every line has a break on both sides, so the text of one tag is found only whole."""
        return "\n" + "".join(f"{facet}\t{value}\n" for facet, value in sorted(tags.items()))

    @staticmethod
    def decode(text: str) -> dict[str, str]:
        return dict(line.split("\t") for line in text.split("\n") if line)
