"""What a result was computed with."""

import os
import platform
from importlib.metadata import version
from typing import Any

import torch

from msod_site.devices import best_device

PACKAGES = ("msod", "torch", "transformers", "numpy", "opencv-python-headless")


def describe_environment() -> dict[str, Any]:
    device = best_device()
    cpu = f"{platform.machine()} CPU, {torch.backends.cpu.get_cpu_capability()}"
    return {
        "packages": {"python": platform.python_version(), **{p: version(p) for p in PACKAGES}},
        "hardware": {
            "device": device.type,
            "name": torch.cuda.get_device_name(device) if device.type == "cuda" else cpu,
            "cores": os.cpu_count(),
            "threads": torch.get_num_threads(),
            "system": platform.system(),
        },
    }
