"""Chooses where networks run. torch is imported on use, so that the site starts without it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def best_device() -> "torch.device":
    """CUDA if there is one, then Apple's MPS, then the CPU."""
    import torch

    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def bf16_is_fast(device: "torch.device") -> bool:
    """Whether the hardware has bfloat16 arithmetic. Emulated, it is slower than float32."""
    import torch

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def training_dtype(device: "torch.device") -> "torch.dtype":
    """The precision of a network's maps in training. Its weights stay float32."""
    import torch

    return torch.bfloat16 if bf16_is_fast(device) else torch.float32


def memory_of(device: "torch.device") -> int | None:
    """All the bytes that the device could give a run. None on Windows, which doesn't say."""
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    if not hasattr(os, "sysconf"):
        return None
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else ""
    return min(physical, int(limit)) if limit.isdigit() else physical
