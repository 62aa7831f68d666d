"""Replays a forward pass as one CUDA graph: a small batch spends its time launching kernels."""

from collections.abc import Callable

import torch
from torch import Tensor

ROW_STEP = 64


class Graphed:
    """Wraps a function of rows for which added rows of zeros change no other row's result."""

    def __init__(self, forward: Callable[[Tensor], Tensor]) -> None:
        self._forward = forward
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def __call__(self, rows: Tensor) -> Tensor:
        """The result, which the next call overwrites."""
        padded = torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % ROW_STEP))
        with torch.cuda.device(rows.device):
            if len(padded) not in self._graphs:
                self._graphs[len(padded)] = self._capture(padded)
            graph, inputs, outputs = self._graphs[len(padded)]
            inputs.copy_(padded)
            graph.replay()
        return outputs[: len(rows)]

    def _capture(self, inputs: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        # Libraries allocate their workspaces on a stream's first use, which a capture forbids.
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._forward(inputs)
        # An LLM on another thread may be using the same GPU.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = self._forward(inputs)
        return graph, inputs, outputs
