import pytest
from django.core.management import CommandError, call_command

from datasets.catalogue import find_dataset
from tests.factories import save, texture


def test_generated_pictures_go_only_into_a_dataset_that_says_so(dataset, tmp_path):
    path = save(tmp_path / "scene.png", texture(1))
    call_command("ingest", path, "--dataset", "simulated", "--synthetic")
    assert find_dataset("simulated").synthetic
    with pytest.raises(CommandError, match="orchard is not synthetic"):
        call_command("ingest", path, "--dataset", "orchard", "--synthetic")
    assert not dataset.samples.exists()
