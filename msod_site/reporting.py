"""How long work reports on itself, whether a job, a script or a test is listening."""

from pathlib import Path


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
