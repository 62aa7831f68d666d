"""Linear layers as plain functions, with their weights laid out once."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import torch
from torch import Tensor, nn

Layer: TypeAlias = Callable[[Tensor], Tensor]


def product(*linears: nn.Linear) -> Layer:
    """The linear layers side by side, as one."""
    weight = _joined([linear.weight for linear in linears])
    biases = [linear.bias for linear in linears if linear.bias is not None]
    bias = _joined(biases) if biases else None
    if weight.is_cpu and weight.dtype == torch.bfloat16 and _has_onednn_bfloat16():
        # Plain `linear` would lay the weights out for oneDNN again at every call.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 8)
        kernel = torch.ops.mkldnn._linear_pointwise.default
        return lambda hidden: kernel(hidden, packed, bias, "none", [], "")
    return lambda hidden: nn.functional.linear(hidden, weight, bias)


def _joined(parts: Sequence[Tensor]) -> Tensor:
    """A lone part is not copied: it may be tied to the embeddings."""
    return (torch.cat(list(parts)) if len(parts) > 1 else parts[0]).detach()


def _has_onednn_bfloat16() -> bool:
    built_in = torch.backends.mkldnn.is_available()
    return bool(built_in and torch.ops.mkldnn._is_mkldnn_bf16_supported())
