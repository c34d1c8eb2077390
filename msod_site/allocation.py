"""Sparing long jobs and start-up the work of Python's collector and of the allocator."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collection(*, for_good: bool = False) -> Iterator[None]:
    """For work that makes many objects and no cycles. `for_good` spares them later passes too."""
    gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        gc.enable()


def reuse_image_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones.

    Until then it hands each image's memory back to the system, and getting it again takes a tenth
    of an import, or longer than compressing a mask.
    """
    bytes(30 * 2**20)
