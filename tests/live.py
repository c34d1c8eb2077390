"""A real `msod serve`, with its Celery worker, on a loopback port."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

MSOD = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]


def wait_for(condition, seconds=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def msod(home, *args, **options):
    """Run a command as a user would."""
    return subprocess.run(
        [*MSOD, *map(str, args)],
        env=os.environ | {"MSOD_HOME": str(home)},
        capture_output=True,
        text=True,
        **options,
    )


class Site:
    def __init__(self, home, *args, **environment):
        self.home, self.args, self.environment, self.port = home, args, environment, 0
        home.mkdir(exist_ok=True)
        self.log = home / "serve.log"

    def start(self):
        """Starts again on the same port after `stop`."""
        command = [*MSOD, "serve", "--port", str(self.port), *self.args]
        # The path lets the worker find the jobs that tests define.
        own = {"MSOD_HOME": str(self.home), "PYTHONPATH": str(Path(__file__).parents[1])}
        environment = os.environ | own | self.environment
        # Labs start it in folders that have a `datasets` package of their own.
        lab = self.home / "lab"
        (lab / "datasets").mkdir(parents=True, exist_ok=True)
        (lab / "datasets/__init__.py").write_text("raise SystemExit('not ours')")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=lab, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        wait_for(lambda: "Ctrl+C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        self.url, self.port = re.search(r"(http://127.0.0.1:(\d+))", self.output).groups()
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    @property
    def output(self):
        return self.log.read_text()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
