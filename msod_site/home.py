"""Where an installation keeps its state."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """`MSOD_HOME`, or the user's data folder. It may not exist yet."""
    chosen = os.environ.get("MSOD_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("msod", False)
