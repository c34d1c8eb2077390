import pytest

from datasets.importing import batches
from datasets.importing.rule import Rule
from msod_site.jobs import foreground


@pytest.fixture
def ingest(dataset, tmp_path):
    """Imports a path under `tmp_path`, and returns what `msod ingest --json` prints."""

    def run(path="", **rule):
        return foreground.run(
            batches.ingest(dataset, tmp_path / path, Rule(**rule), foreground=True)
        )

    return run
