import pytest

from annotation.tracking import batches, proposing
from annotation.tracking.choices import Choices, Rule
from msod_site.jobs import foreground
from tests.annotation.gaze.looks import write_export
from tests.annotation.tracking.study import LOOKS, TWO_OBJECTS
from tests.factories import add_sample


@pytest.fixture
def scene(dataset):
    return add_sample(dataset, "scene", mask=TWO_OBJECTS)


@pytest.fixture
def bring(dataset, tmp_path):
    """Imports rows, or a file, and returns the outcome."""

    def brought(rows=LOOKS, detector=None, **choices):
        path = write_export(tmp_path / "export.csv", rows) if isinstance(rows, list) else rows
        batch = batches.from_path(dataset, path, detector=detector)
        batches.choose(batch, Choices(**choices))
        return foreground.run(batches.start_import(batch, None, foreground=True))

    return brought


@pytest.fixture
def propose(dataset):
    def proposed(source="drawn", percent=70, **options):
        rule = Rule(source, percent)
        return foreground.run(proposing.start_proposing(dataset, rule, foreground=True, **options))

    return proposed
