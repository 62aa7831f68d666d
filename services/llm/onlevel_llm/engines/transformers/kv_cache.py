"""Each stream's keys and values, and the attention that reads them.

A batch is one row that holds every stream's new tokens end to end. All of a transformer but its
attention treats tokens alike, so prompts and replies of any length share a pass without padding.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from onlevel.errors import FailedPrecondition

ATTENTION = "onlevel_packed"
# Models pass these along to attention, which they don't affect at inference.
_IRRELEVANT = {
    "cache_position",
    "dropout",
    "logits_to_keep",
    "output_attentions",
    "output_hidden_states",
    "output_router_logits",
    "position_ids",
    "return_dict",
    "use_cache",
}


class KvCache:
    def __init__(self) -> None:
        self.token_ids: list[int] = []
        # By layer: [keys or values, 1, heads, capacity, head size].
        self._layers: dict[int, torch.Tensor] = {}

    @property
    def nbytes(self) -> int:
        return sum(layer.nbytes for layer in self._layers.values())

    @property
    def bytes_a_token(self) -> int:
        """This includes the spare room that a cache keeps for growing."""
        return sum(layer[:, :, :, 0].nbytes for layer in self._layers.values()) * 5 // 4

    @torch.inference_mode()
    def copy_from(self, other: "KvCache", length: int) -> None:
        self.token_ids = other.token_ids[:length]
        self._layers = {
            index: _with_room(layer, length, length) for index, layer in other._layers.items()
        }

    def extend(self, layer_index: int, start: int, new: torch.Tensor) -> torch.Tensor:
        """Write keys and values from position `start`, and return all up to their end."""
        end = start + new.shape[3]
        layer = self._layers.get(layer_index)
        if layer is None or layer.shape[3] < end:
            layer = _with_room(new if layer is None else layer, start, end)
            self._layers[layer_index] = layer
        layer[:, :, :, start:end] = new
        return layer[:, :, :, :end]


def _with_room(layer: torch.Tensor, kept: int, needed: int) -> torch.Tensor:
    grown = layer.new_empty(*layer.shape[:3], needed + max(needed // 4, 128), layer.shape[4])
    grown[:, :, :, :kept] = layer[:, :, :, :kept]
    return grown


@dataclass(frozen=True, slots=True)
class Segment:
    """One stream's share of a batch: `token_ids`, which follow `start` cached tokens."""

    cache: KvCache
    start: int
    token_ids: list[int]

    def mask(self, queries: torch.Tensor, window: int | None) -> torch.Tensor | None:
        """Which positions each query may see, or None for all."""
        count = len(self.token_ids)
        if count == 1 and (window is None or self.start < window):
            return None
        visible = queries.new_ones(count, self.start + count, dtype=torch.bool).tril(self.start)
        if window:
            visible = visible.triu(self.start - window + 1)
        return visible.repeat(queries.shape[2] // count, 1)


def attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    _mask: None = None,
    *,
    segments: list[Segment],
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    s_aux: torch.Tensor | None = None,
    **others: object,
) -> tuple[torch.Tensor, None]:
    """An attention function as transformers calls it, where each segment sees only its cache."""
    if unknown := [name for name in others.keys() - _IRRELEVANT if others[name] is not None]:
        raise FailedPrecondition(f"the transformers engine can't apply attention's {unknown[0]}")
    lengths = [len(segment.token_ids) for segment in segments]
    queries, news = query.split(lengths, 2), torch.stack([key, value]).split(lengths, 3)
    outputs = []
    for segment, own, new in zip(segments, queries, news, strict=True):
        keys, values = segment.cache.extend(module.layer_idx, segment.start, new).unbind()
        # Query heads that share a KV head (GQA) are reshaped into one head with more queries, which
        # is five times faster on a CPU.
        grouped = own.reshape(1, keys.shape[1], -1, own.shape[3])
        mask = segment.mask(grouped, sliding_window)
        if softcap or s_aux is not None:
            scores = grouped @ keys.mT * (scaling or own.shape[3] ** -0.5)
            output = _weights(scores, mask, softcap, s_aux) @ values
        else:
            output = scaled_dot_product_attention(grouped, keys, values, mask, scale=scaling)
        outputs.append(output.reshape(*own.shape[:3], -1))
    return torch.cat(outputs, 2).transpose(1, 2), None


def _weights(
    scores: torch.Tensor, mask: torch.Tensor | None, cap: float | None, sinks: torch.Tensor | None
) -> torch.Tensor:
    """Attention weights with Gemma 2's soft cap or gpt-oss's sinks, which SDPA does not have."""
    if cap:
        scores = (scores / cap).tanh() * cap
    if mask is not None:
        scores = scores.masked_fill(~mask, -torch.inf)
    total = scores.float().logsumexp(-1, keepdim=True)
    if sinks is not None:
        by_query = sinks.repeat_interleave(total.numel() // len(sinks))
        total = total.logaddexp(by_query.view_as(total).float())
    return (scores - total).exp().to(scores.dtype)


AttentionInterface.register(ATTENTION, attend)
