"""Finding a browser for the tests and benchmarks."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def chromium_on_path():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=chromium_on_path(), args=QUIET)


def install_if_missing():
    """What `make test` runs first. If it fails, the browser tests skip and say why."""
    if chromium_on_path():
        return
    with sync_playwright() as playwright:
        if Path(playwright.chromium.executable_path).exists():
            return
    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)


if __name__ == "__main__":
    install_if_missing()
