"""What a result was computed with. Only `describe_environment(uses_torch=True)` loads torch."""

import os
import platform
from importlib.metadata import version
from typing import Any

from msod_site.devices import best_device

REVISION = 1
"""Raised whenever a recipe would end with other weights, so that studies train again."""


def training_code() -> str:
    return f"{version('msod')}-{REVISION}"


def describe_environment(*, uses_torch: bool) -> dict[str, Any]:
    names = ["msod", "numpy", "opencv-python-headless", *["torch"] * uses_torch]
    hardware = {
        "device": "cpu",
        "name": f"{platform.machine()} CPU",
        "cores": os.cpu_count(),
        "threads": os.cpu_count(),
        "system": platform.system(),
    }
    if uses_torch:
        import torch

        device = best_device()
        cpu = f"{hardware['name']}, {torch.backends.cpu.get_cpu_capability()}"
        name = torch.cuda.get_device_name(device) if device.type == "cuda" else cpu
        hardware |= {"device": device.type, "name": name, "threads": torch.get_num_threads()}
    packages = {"python": platform.python_version()} | {each: version(each) for each in names}
    return {"packages": packages, "hardware": hardware}
