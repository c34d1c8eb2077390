"""Finds pretrained weights: in the user's folder, in the Hugging Face cache, or by download."""

from pathlib import Path

from msod_site import environment
from msod_site.errors import UserError

# No .bin or .pt: those are pickles, and loading one runs its code.
FILES = ["config.json", "model.safetensors"]


def weights_folder(repo_id: str, *, download: bool = True) -> Path:
    """A folder that holds the `config.json` and `model.safetensors` of a Hugging Face model.

    For `facebook/dinov2-small`, that is `$MSOD_WEIGHTS/dinov2-small` if it has them, or else the
    Hugging Face cache. The network is used only when both lack them and `download` allows it.
    """
    name = repo_id.rpartition("/")[2]
    if (chosen := environment.folder("MSOD_WEIGHTS")) and _is_complete(chosen / name):
        return chosen / name
    try:
        return _from_hub(repo_id, download=download)
    except Exception as error:  # The hub's client raises its HTTP library's errors as well.
        reason = "could not be downloaded" if download else "have not been downloaded"
        raise UserError(
            f"The weights of {repo_id} {reason}. Get {' and '.join(FILES)} from "
            f"https://huggingface.co/{repo_id}, put them in a folder named {name}, and set "
            "MSOD_WEIGHTS to the folder that holds it."
        ) from error


def _is_complete(folder: Path) -> bool:
    return all((folder / file).is_file() for file in FILES)


def _from_hub(repo_id: str, *, download: bool) -> Path:
    from huggingface_hub import constants, snapshot_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repo_id, FILES[0])
    if isinstance(cached, str) and _is_complete(Path(cached).parent):
        return Path(cached).parent
    if download:
        constants.HF_HUB_DISABLE_TELEMETRY = True  # Or the requests would describe this machine.
        folder = Path(snapshot_download(repo_id, allow_patterns=FILES))
        if _is_complete(folder):
            return folder
    raise FileNotFoundError(repo_id)
