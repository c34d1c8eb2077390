"""The `msod` command as a process, on a home of its own."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest
from django.core.management import get_commands
from PIL import Image

from msod_site import cli
from tests.factories import box, save, texture
from tests.live import Site, msod, wait_for


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home") / "Lab's data; 50% (why?)"


def test_ingest_freeze_and_export_each_print_one_object(home, tmp_path):
    for number in range(10):
        save(tmp_path / f"in/images/{number}.png", texture(number))
        save(tmp_path / f"in/masks/{number}.png", box() * 255)
    (tmp_path / "in/images/cut.png").write_bytes((tmp_path / "in/images/0.png").read_bytes()[:200])

    def run(*args):
        done = msod(home, *args, "--json", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    imported = run("ingest", "in", "--dataset", "My set")
    assert [imported[key] for key in ("added", "unchanged", "with_ground_truth")] == [10, 0, 10]
    assert [problem["path"] for problem in imported["problems"]] == ["images/cut.png"]
    frozen = run("freeze", "my set")
    assert (frozen["version"], frozen["counts"]) == ("My set@1", {"train": 5, "val": 1, "test": 4})
    run("export", frozen["version"], "out")
    assert json.loads((tmp_path / "out/manifest.json").read_text())["hash"] == frozen["hash"]
    (mask,) = (tmp_path / "out/val/gt").iterdir()
    assert np.array_equal(Image.open(mask), box() * 255)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["ingest", "nowhere", "--dataset", "new"], "nowhere: There is no such file"),
        (["ingest", "broken.zip", "--dataset", "new"], "broken.zip: The archive is truncated"),
        (["ingest", "broken.png", "--dataset", "new"], "broken.png: It is not an image"),
        (["freeze", "new"], 'no dataset called "new"'),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_dataset(home, tmp_path, args, cause):
    for name in ("broken.zip", "broken.png"):
        (tmp_path / name).write_bytes(b"not what it says")
    done = msod(home, *args, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_the_help_and_the_manual_list_every_command():
    ours = {name for name, app in get_commands().items() if not app.startswith("django")}
    manual = (Path(__file__).parents[2] / "docs/running.md").read_text()
    listed = re.findall(r"^\| `(\w+)", manual.partition("## Commands")[2], re.MULTILINE)
    assert ours == set(cli.COMMANDS) == set(listed)


def test_a_plain_command_makes_no_home(tmp_path):
    image = save(tmp_path / "image.png", texture(0))
    assert json.loads(msod(tmp_path / "home", "inspect", image, "--json").stdout)["bands"] == 3
    assert not (tmp_path / "home").exists()


def test_serve_is_safe_by_default_and_sigterm_stops_all_of_it(home):
    with Site(home) as site:
        assert f"{site.url}/setup/" in site.output
        assert urlopen(f"{site.url}/healthz").status == 200
        with pytest.raises(HTTPError, match="400"):
            urlopen(Request(f"{site.url}/healthz", headers={"Host": "rebound.example"}))
        with pytest.raises(HTTPError) as missing:
            urlopen(f"{site.url}/nothing-here")
        assert b"URLconf" not in missing.value.read()
        assert (home / "secret-key").stat().st_mode & 0o077 == 0
    assert site.process.returncode == 0
    (logged,) = site.output.partition("Ctrl+C stops it.\n")[2].splitlines()
    assert logged.endswith("add 'rebound.example' to MSOD_ALLOWED_HOSTS.")
    wait_for(lambda: not answers(site), 20)


def test_a_killed_serve_leaves_no_server_behind(home):
    site = Site(home).start()
    site.process.kill()
    site.process.wait()
    wait_for(lambda: not answers(site), 30)


def answers(site):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(site.port))) == 0


def test_a_port_in_use_is_named(home):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        done = msod(home, "serve", "--port", taken.getsockname()[1], timeout=60)
    assert done.returncode == 1
    assert "already in use" in done.stderr


def test_the_site_imports_no_torch():
    code = "import sys, msod_site.web as web; web.load(''); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_wheel_holds_every_template_and_static_file():
    from hatchling.builders.wheel import WheelBuilder

    root = Path(__file__).parents[2]
    packed = {Path(file.path) for file in WheelBuilder(str(root)).recurse_included_files()}
    for app in ("msod_site", "datasets", "annotation", "modeling"):
        for pattern in ("*.html", "*.js", "*.css", "*.svg", "LICENSE", "0001_initial.py"):
            assert set((root / app).rglob(pattern)) <= packed
