import pytest

from annotation.campaigns import create_campaign
from datasets.models import Role
from tests.factories import add_sample, person


@pytest.fixture
def team(dataset):
    """Four annotators."""
    return [person(f"rater-{number}", dataset, Role.ANNOTATOR) for number in range(1, 5)]


@pytest.fixture
def start(dataset):
    """Adds unlabelled samples, and starts a campaign."""

    def started(samples=1, **options):
        first = dataset.samples.count()
        for number in range(first, first + samples):
            add_sample(dataset, f"scene-{number}")
        return create_campaign(dataset, **options)

    return started
