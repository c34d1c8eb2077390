"""A run's memory: reusing it from step to step, and saying so when there is too little."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from msod_site.devices import best_device, memory_of
from msod_site.errors import UserError

ADVICE = "Lower the batch or image size."
# Only CUDA has an exception of its own. These are the words of the CPU's and MPS's allocators.
_REFUSALS = ("DefaultCPUAllocator", "out of memory", "std::bad_alloc")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4


@contextmanager
def enough_memory(need: float = 0) -> Iterator[None]:
    """Refuse an estimated `need`, in bytes, that can't fit, and explain a failed allocation.

    Linux grants a CPU run more than it has and then kills it, which no handler could explain.
    """
    if need and (total := memory_of(best_device())) and need > total:
        raise UserError(
            f"These settings need about {need / 1e9:,.1f} GB of memory, and this machine has "
            f"{total / 1e9:,.1f} GB. {ADVICE}"
        )
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if typed or any(words in str(error) for words in _REFUSALS):
            raise UserError(f"The device ran out of memory. {ADVICE}") from error
        raise


@contextmanager
def recycled_memory() -> Iterator[None]:
    """Have glibc keep what a step frees for the next one.

    By default it hands each large tensor back to the system, which clears every page again when the
    next step asks. That is up to a third of a step on a CPU.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # The values at which glibc's own tuning, which any `mallopt` ends, would have settled.
        libc.mallopt(_M_MMAP_MAX, 65536)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        libc.malloc_trim(0)
