"""Runs tests on PostgreSQL, Redis and S3: `python -m tests.team [pytest's options]`.

It starts throwaway servers on loopback. They come from the packages postgresql and redis-server,
and SeaweedFS's `weed` must be on PATH.
"""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

VARIABLE = "MSOD_TEST_SERVERS"
RUNNING = VARIABLE in os.environ
SETTINGS = ("MSOD_DATABASE_URL", "MSOD_REDIS_URL", "MSOD_STORAGE_URL")
KEY = "only-for-tests"
TESTS = ["tests/site", "tests/test_whole_path.py"]


def fresh_settings():
    """A database, a Redis database and a part of a bucket that nobody has used."""
    import psycopg
    import redis

    ports, name = json.loads(os.environ[VARIABLE]), f"msod_{secrets.token_hex(6)}"
    database = f"postgresql://msod@127.0.0.1:{ports['postgresql']}"
    with psycopg.connect(f"{database}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    with redis.Redis("127.0.0.1", ports["redis"]) as broker:
        number = broker.incr("databases")
    urls = (
        f"{database}/{name}",
        f"redis://127.0.0.1:{ports['redis']}/{number}",
        f"s3://{KEY}:{KEY}@msod/{name}?endpoint=http://127.0.0.1:{ports['s3']}",
    )
    return dict(zip(SETTINGS, urls, strict=True))


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def program(name):
    """Debian keeps PostgreSQL's programs off PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    return str(found or sys.exit(f"{name} is not installed."))


@contextmanager
def serving(command, port, folder, stop=signal.SIGKILL, **options):
    log = folder / f"{Path(command[0]).name}.log"
    with (
        log.open("w") as out,
        subprocess.Popen(command, cwd=folder, stdout=out, stderr=out, **options) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _listens(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield process
        finally:
            process.send_signal(stop)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def redis_server(port, folder):
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--databases", "1000"]
    return serving([program("redis-server"), *options], port, folder)


def postgresql(port, folder):
    data = folder / "postgresql"
    data.mkdir()
    user = {"user": "postgres"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    if user:
        folder.chmod(0o711)
        shutil.chown(data, **user)
    # With a language's collation, as a lab's server has.
    setup = "-U msod -A trust -E UTF8 --no-sync --locale C --locale-provider icu --icu-locale en"
    subprocess.run(
        [program("initdb"), *setup.split(), data],
        cwd=data,
        check=True,
        stdout=subprocess.DEVNULL,
        **user,
    )
    options = ["-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
    return serving([program("postgres"), *options], port, folder, signal.SIGINT, **user)


def seaweedfs(port, folder):
    keys = [{"accessKey": KEY, "secretKey": KEY}]
    identity = {"name": "msod", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    inner = [f"{part}.port{rpc}" for part in ("master", "volume", "filer") for rpc in ("", ".grpc")]
    ports = dict(zip([*inner, "s3.port.grpc"], free_ports(7), strict=True))
    options = (
        "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false "
        "-master.volumeSizeLimitMB=256 -volume.max=100 -volume.minFreeSpace=0 "
        f"-s3 -s3.config=s3.json -s3.port={port} -s3.port.iceberg=0 "
        "-s3.localSocket=s3.sock -filer.localSocket=filer.sock"
    )
    chosen = [f"-{name}={number}" for name, number in ports.items()]
    return serving([program("weed"), *options.split(), *chosen], port, folder)


@contextmanager
def servers():
    """The environment in which tests find them."""
    starters = {"postgresql": postgresql, "redis": redis_server, "s3": seaweedfs}
    ports = dict(zip(starters, free_ports(3), strict=True))
    with tempfile.TemporaryDirectory(prefix="msod-servers-") as folder, ExitStack() as stack:
        for name, start in starters.items():
            stack.enter_context(start(ports[name], Path(folder)))
        yield {VARIABLE: json.dumps(ports)}


if __name__ == "__main__":
    with servers() as found:
        command = [sys.executable, "-m", "pytest", *(sys.argv[1:] or ["-n", "2", *TESTS])]
        sys.exit(subprocess.run(command, env=os.environ | found).returncode)
