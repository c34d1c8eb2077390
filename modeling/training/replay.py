"""Runs a training step from arrays, on CUDA as a recorded graph.

A step is thousands of small kernels, and a modern GPU finishes them faster than Python can launch
them. A graph launches them all at once, and Python prepares the next batch meanwhile.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from modeling.training.loop import Losses

REHEARSALS = 2  # Kernels are chosen and optimisers make their state before anything is recorded.
MOST_GRAPHS = 64
# cuDNN takes seconds to time its kernels on a shape, and unresized photographs have hundreds.
MOST_TUNED = 8


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    losses: Losses


class Replayed:
    """Calls `update` with its arrays as tensors on the device.

    What `update` does must depend only on their shapes: it may neither read a tensor's value nor
    use a Python value that changes from step to step.
    """

    def __init__(self, update: Callable[..., Losses], device: torch.device) -> None:
        self.update, self.device = update, device
        self.seen: Counter[Hashable] = Counter()
        self.recordings: dict[Hashable, _Recording] = {}
        if device.type == "cuda":
            self.stream = torch.cuda.Stream(device)
            # Graphs never run together, so one step's worth of memory serves them all.
            self.pool = torch.cuda.graph_pool_handle()

    def __call__(self, *arrays: np.ndarray) -> Losses:
        tensors = [torch.from_numpy(array) for array in arrays]
        if self.device.type != "cuda":
            return self.update(*(tensor.to(self.device) for tensor in tensors))
        shapes = tuple(array.shape for array in arrays)
        self.seen[shapes] += 1
        torch.backends.cudnn.benchmark = len(self.seen) <= MOST_TUNED
        if shapes not in self.recordings:
            inputs = [tensor.to(self.device) for tensor in tensors]
            if self.seen[shapes] <= REHEARSALS or len(self.recordings) == MOST_GRAPHS:
                return self._rehearse(inputs)
            self.recordings[shapes] = self._record(inputs)
        graph, inputs, losses = self.recordings[shapes]
        for place, tensor in zip(inputs, tensors, strict=True):
            place.copy_(tensor.pin_memory(), non_blocking=True)
        graph.replay()
        return {name: loss.clone() for name, loss in losses.items()}

    def _rehearse(self, inputs: list[Tensor]) -> Losses:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            losses = self.update(*inputs)
        torch.cuda.current_stream().wait_stream(self.stream)
        return losses

    def _record(self, inputs: list[Tensor]) -> _Recording:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self.pool, self.stream):
            losses = self.update(*inputs)
        return _Recording(graph, inputs, losses)


def compiled(network: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """The network with its small kernels fused, or as it is where Triton can't build them."""
    torch._dynamo.config.suppress_errors = True
    return torch.compile(network, dynamic=False)
