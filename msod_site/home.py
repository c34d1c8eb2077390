"""Where an installation keeps its state."""

import secrets
from pathlib import Path

from platformdirs import user_data_path

from msod_site import environment


def home() -> Path:
    """`MSOD_HOME`, or the user's data folder. It may not exist yet."""
    return environment.folder("MSOD_HOME") or user_data_path("msod", False)


def secret_key(folder: Path) -> str:
    """The installation's key, made with the folder on first use."""
    return _made_once(folder / "secret-key", secrets.token_urlsafe(50))


def home_id() -> str:
    """Tells this home from those of other machines, whose host names may be no different."""
    return _made_once(home() / "home-id", secrets.token_hex(8))


def _made_once(path: Path, fresh: str) -> str:
    if not path.exists():
        from filelock import FileLock

        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_name("home.lock")):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(fresh)
                draft.rename(path)
    return path.read_text().strip()
