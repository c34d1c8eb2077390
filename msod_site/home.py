"""Where an installation keeps its state."""

import os
import secrets
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """`MSOD_HOME`, or the user's data folder. It may not exist yet."""
    chosen = os.environ.get("MSOD_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("msod", False)


def secret_key(folder: Path) -> str:
    """The installation's key, made with the folder on first use."""
    path = folder / "secret-key"
    if not path.exists():
        from filelock import FileLock

        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "setup.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.rename(path)
    return path.read_text().strip()
