"""PySODMetrics and pysaliency, which the metrics are checked against.

Both pin old packages, so they run in an environment of their own. `python -m benchmarks.oracles`
builds it, and stores their answers on generated inputs for the tests.
"""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.oracles.cases import Case

_SOD_METRICS = "pysodmetrics==1.6.2"
_SALIENCY = ("pysaliency==0.2.22", "setuptools<81")
PACKAGES = (_SOD_METRICS, *_SALIENCY)
# As PySODMetrics asks, except that its scikit-image<0.26 does not build on Python 3.14.
_SOD_METRICS_NEEDS = ("numpy<2.3.5", "opencv-python-headless<5", "scikit-image", "scikit-learn")
FOLDER = Path(sys.prefix, "oracles")
ANSWERS = Path(__file__).with_name("answers.json")
_PYTHON = FOLDER / "bin" / "python"


def build() -> None:
    """Install them, unless that was done. It needs the network and a C compiler."""
    stamp = FOLDER / "installed"
    if stamp.exists() and stamp.read_text() == repr(PACKAGES):
        return
    venv.create(FOLDER, clear=True, symlinks=True, with_pip=True)
    for arguments in ([*_SALIENCY, *_SOD_METRICS_NEEDS], ["--no-deps", _SOD_METRICS]):
        subprocess.run([_PYTHON, "-m", "pip", "install", "--quiet", *arguments], check=True)
    # pysaliency imports torch without declaring it. It gets ours, after all its own packages.
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(FOLDER)}))
    (packages / "torch.pth").write_text(sysconfig.get_path("purelib"))
    stamp.write_text(repr(PACKAGES))


def ask(*arguments: object) -> Any:
    """Run `reference.py` there, on one thread."""
    command = list(map(str, [_PYTHON, "-I", Path(__file__).with_name("reference.py"), *arguments]))
    return json.loads(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))


def ask_about(task: str, cases: dict[str, Case]) -> dict[str, dict[str, Any]]:
    with TemporaryDirectory() as folder:
        for name, case in cases.items():
            np.savez(Path(folder, f"{name}.npz"), allow_pickle=False, **case)
        return ask(task, folder)
