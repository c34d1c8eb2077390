"""Real processes: commands, `msod worker`, and `msod serve` on a loopback port."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from tests import team

MSOD = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]


def wait_for(condition, seconds=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


def is_running(pid):
    """An orphan that has ended may linger unreaped in a container."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def environment_of(home, **more):
    """The test's own home has the test's database and store. Any other has the defaults."""
    inherited = dict(os.environ)
    if str(home) != os.environ.get("MSOD_HOME"):
        inherited = {name: value for name, value in inherited.items() if name not in team.SETTINGS}
    # The path lets the worker find the jobs that tests define.
    return inherited | {"MSOD_HOME": str(home), "PYTHONPATH": str(Path(__file__).parents[1])} | more


def msod(home, *args, settings=None, **options):
    """Run a command as a user would."""
    return subprocess.run(
        [*MSOD, *map(str, args)],
        env=environment_of(home, **settings or {}),
        capture_output=True,
        text=True,
        **options,
    )


def family(pid):
    """A process and all its descendants."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
    pairs, found = [tuple(map(int, line.split())) for line in table.splitlines()], [pid]
    for parent in found:
        found += [child for child, of in pairs if of == parent]
    return found


class Worker:
    command, process = "worker", None

    def __init__(self, home, *args, **environment):
        self.home, self.args, self.environment = home, args, environment
        home.mkdir(exist_ok=True)
        self.log = home / f"{self.command}-{id(self)}.log"

    def start(self, *args):
        # Labs start it in folders that have a `datasets` package of their own.
        lab = self.home / "lab"
        (lab / "datasets").mkdir(parents=True, exist_ok=True)
        (lab / "datasets/__init__.py").write_text("raise SystemExit('not ours')")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*MSOD, self.command, *args, *self.args],
                cwd=lab,
                env=environment_of(self.home, **self.environment),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_for(lambda: "Ctrl+C" in self.output or self.process.poll() is not None, 180)
        except BaseException:
            self.stop()
            raise
        assert self.process.poll() is None, self.output
        return self

    def stop(self):
        if self.running:
            self.process.terminate()
            self.process.wait(30)

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def name(self):
        return f"{socket.gethostname()}:{self.process.pid}"

    def signal_all(self, number):
        """Signal it and every process that it has started."""
        for pid in family(self.process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    @property
    def output(self):
        return self.log.read_text()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Site(Worker):
    command, port = "serve", 0

    def start(self):
        """Starts again on the same port after `stop`."""
        super().start("--port", str(self.port))
        self.url, self.port = re.search(r"(http://127.0.0.1:(\d+))", self.output).groups()
        return self
