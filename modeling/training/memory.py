"""Ends a run that is too large for its device with a message."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from msod_site.devices import best_device, memory_of
from msod_site.errors import UserError

ADVICE = "Lower the batch or image size."
# Only CUDA has an exception of its own. These are the words of the CPU's and MPS's allocators.
_REFUSALS = ("DefaultCPUAllocator", "out of memory", "std::bad_alloc")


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
