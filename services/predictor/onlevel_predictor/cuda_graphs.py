"""Replays a forward pass as a CUDA graph, since kernel launches dominate small batches."""

from collections.abc import Callable

import torch
from torch import Tensor

ROW_STEP = 64


class Graphed:
    """Runs `forward` through CUDA graphs, one for each multiple of `ROW_STEP` rows.

    `inputs` is a buffer of zeros, as large as the largest input. Inputs are padded with rows of
    zeros, so such rows must not affect the results of the other rows.

    Every graph is captured at once, so that no caller waits for a capture, and so that the memory
    is taken before an LLM on the same GPU measures what is left.
    """

    @torch.no_grad()
    def __init__(self, forward: Callable[[Tensor], Tensor], inputs: Tensor) -> None:
        self._inputs = inputs
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        with torch.cuda.device(inputs.device):
            # Only one graph runs at a time, so they can share their memory. That takes one pool and
            # one stream, and the largest graph goes first so that the others fit in its blocks.
            pool, stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            for size in range(len(inputs), 0, -ROW_STEP):
                # CUDA libraries allocate workspaces at first use. That is not allowed during
                # capture, so a warm-up pass comes first.
                with torch.cuda.stream(stream):
                    forward(inputs[:size])
                graph = torch.cuda.CUDAGraph()
                # In thread-local mode, another thread's CUDA calls do not invalidate the capture.
                with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
                    self._graphs[size] = graph, forward(inputs[:size])

    def __call__(self, rows: Tensor) -> Tensor:
        """Returns a view of the graphs' shared memory, which the next call overwrites."""
        padded = torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % ROW_STEP))
        graph, outputs = self._graphs[len(padded)]
        with torch.cuda.device(self._inputs.device):
            self._inputs[: len(padded)] = padded
            graph.replay()
        return outputs[: len(rows)]
