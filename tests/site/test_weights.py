import pytest
from huggingface_hub import constants

from msod_site.errors import UserError
from msod_site.weights import FILES, weights_folder


def fill(folder, files=FILES):
    folder.mkdir(parents=True)
    for name in files:
        (folder / name).touch()
    return folder


@pytest.fixture(autouse=True)
def offline_hub(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("MSOD_WEIGHTS", str(tmp_path / "own"))


def test_the_users_folder_comes_before_the_hubs_cache(tmp_path):
    repository, commit = tmp_path / "hub" / "models--lab--net", "a" * 40
    cached = fill(repository / "snapshots" / commit)
    (fill(repository / "refs", []) / "main").write_text(commit)
    assert weights_folder("lab/net", download=False) == cached
    own = fill(tmp_path / "own" / "net")
    assert weights_folder("lab/net") == own


@pytest.mark.parametrize("download", [True, False])
def test_a_pickle_does_not_count_and_the_refusal_says_what_to_get(tmp_path, download):
    fill(tmp_path / "own" / "net", ["config.json", "pytorch_model.bin"])
    with pytest.raises(UserError, match=r"model\.safetensors from .*lab/net.*MSOD_WEIGHTS"):
        weights_folder("lab/net", download=download)


def test_a_download_sends_no_telemetry(tmp_path, monkeypatch):
    def download(*_, **__):
        assert constants.HF_HUB_DISABLE_TELEMETRY
        return fill(tmp_path / "downloaded")

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert weights_folder("lab/net") == tmp_path / "downloaded"
