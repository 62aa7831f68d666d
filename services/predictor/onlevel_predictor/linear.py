"""Linear layers as plain functions, with their weights laid out once."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import torch
from torch import Tensor, nn

Layer: TypeAlias = Callable[[Tensor], Tensor]
# For a smaller float32 matrix, calling oneDNN takes longer than its kernels save.
_LARGE_WEIGHT = 512 * 512


def fused_linear(*linears: nn.Linear) -> Layer:
    """The linear layers side by side, as one."""
    weight = _joined([linear.weight for linear in linears])
    biases = [linear.bias for linear in linears if linear.bias is not None]
    bias = _joined(biases) if biases else None
    if _gains_from_onednn(weight):
        # Plain `linear` would lay the weights out again at every call.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 8)
        kernel = torch.ops.mkldnn._linear_pointwise.default
        return lambda hidden: kernel(hidden, packed, bias, "none", [], "")
    return lambda hidden: nn.functional.linear(hidden, weight, bias)


def _joined(parts: Sequence[Tensor]) -> Tensor:
    """A lone part is not copied: it may be tied to the embeddings."""
    return (torch.cat(list(parts)) if len(parts) > 1 else parts[0]).detach()


def _gains_from_onednn(weight: Tensor) -> bool:
    if not (weight.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    if weight.dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return weight.dtype == torch.float32 and weight.numel() >= _LARGE_WEIGHT
