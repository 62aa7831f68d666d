"""Replays a forward pass as a CUDA graph, since kernel launches dominate small batches."""

from collections.abc import Callable

import torch
from torch import Tensor

ROW_STEP = 64


class Graphed:
    """Runs `forward` through CUDA graphs, capturing one for each padded input size.

    Inputs are padded with rows of zeros to a multiple of `ROW_STEP`, so such rows must not affect
    the results of the other rows.
    """

    def __init__(self, forward: Callable[[Tensor], Tensor]) -> None:
        self._forward = forward
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def __call__(self, rows: Tensor) -> Tensor:
        """Returns a view of the graph's output buffer, which a later call overwrites."""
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
        # CUDA libraries allocate workspaces on a stream's first use. That is not allowed during
        # capture, so a warm-up pass comes first.
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._forward(inputs)
        # An LLM on another thread may be using the same GPU. In thread-local mode its CUDA calls do
        # not invalidate the capture.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = self._forward(inputs)
        return graph, inputs, outputs
