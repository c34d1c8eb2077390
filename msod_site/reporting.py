"""How long work reports on itself, whether a job, a script or a test is listening."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msod_site.errors import printable

if TYPE_CHECKING:
    from tqdm import tqdm


class Reporter:
    """Hears nothing and keeps nothing. A running job passes a subclass that does.

    In a job, any of these calls may raise to stop the work (it was cancelled, or another worker
    took it over), so call `progress` often and let its exceptions pass.
    """

    def progress(self, done: float, total: float, message: str = "") -> None:
        """Say how far the current stage is. Cheap enough to call on every step."""

    def log(self, text: str) -> None:
        """Add a line to the log."""

    def scalars(self, step: int, values: dict[str, float]) -> None:
        """Add a point to each named curve. Curves named `chart/line` share a chart."""

    def picture(self, caption: str, png: bytes) -> None:
        """Show a picture of the work so far."""

    def save_checkpoint(self, path: Path) -> None:
        """Keep a copy of this file, in place of the one before, for the next attempt."""

    def load_checkpoint(self) -> Path | None:
        """The last checkpoint that an earlier attempt saved."""
        return None


class _Lines(Reporter):
    def log(self, text: str) -> None:
        print(printable(text), file=sys.stderr)


class _Bar(Reporter):
    def __init__(self, bar: "tqdm") -> None:
        self.bar = bar

    def progress(self, done: float, total: float, message: str = "") -> None:
        self.bar.set_description_str(printable(message), refresh=False)
        self.bar.update((done / total if total else 0) - self.bar.n)

    def log(self, text: str) -> None:
        self.bar.write(printable(text), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Reporter]:
    """Shows the log on stderr, and a bar too if that is a terminal."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:24}| {elapsed} {desc}"
    with tqdm(total=1, bar_format=layout, leave=False, miniters=0) as bar:
        yield _Bar(bar)
