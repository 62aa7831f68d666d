"""Llama-style layers in a third of the torch calls. Same weights, same arithmetic.

A small model's step is mostly per-call overhead and reading weights, so the three attention
projections become one fused_linear, the two feed-forward ones another, and each is laid out once.
"""

from typing import Any

import torch
from torch import nn
from torch.nn.functional import rms_norm, silu

from onlevel_llm.kv_cache import Segment, attend
from onlevel_runtime.linear import Layer, fused_linear

LLAMA_STYLE = {"llama", "mistral", "qwen2"}


def fuse_layers(model: Any) -> None:
    """Speeds `model` up in place. Other kinds of layer only have their weights laid out."""
    if model.config.model_type in LLAMA_STYLE and model.config.hidden_act == "silu":
        layers = model.model.layers
        for index in range(len(layers)):
            layers[index] = FusedLayer(layers[index], model.config)
    for module in model.modules():
        # A subclass, such as a quantized layer, computes something else.
        if type(module) is nn.Linear:
            vars(module)["forward"] = fused_linear(module)
            # The product may hold its own copy, and two would double the model's memory.
            module.weight = nn.Parameter(module.weight.new_empty(0))


class FusedLayer(nn.Module):
    def __init__(self, layer: Any, config: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.layer_idx: int = attention.layer_idx
        self._window = getattr(attention, "sliding_window", getattr(config, "sliding_window", None))
        self._heads = config.num_attention_heads, config.num_key_value_heads
        self._head_size: int = attention.head_dim
        self._normalize_for_attention = _norm(layer.input_layernorm)
        self._normalize_for_mlp = _norm(layer.post_attention_layernorm)
        self._qkv = fused_linear(attention.q_proj, attention.k_proj, attention.v_proj)
        self._out = fused_linear(attention.o_proj)
        self._gate_and_up = fused_linear(mlp.gate_proj, mlp.up_proj)
        self._down = fused_linear(mlp.down_proj)
        self._signs = attention.o_proj.weight.new_ones(self._head_size)
        self._signs[: self._head_size // 2] = -1

    def forward(
        self,
        hidden: torch.Tensor,
        position_embeddings: tuple[torch.Tensor, torch.Tensor],
        segments: list[Segment],
        **_: object,
    ) -> torch.Tensor:
        count, (cos, sin) = hidden.shape[1], position_embeddings
        heads = self._qkv(self._normalize_for_attention(hidden))
        heads = heads.view(1, count, -1, self._head_size).transpose(1, 2)
        unrotated, value = heads.split([sum(self._heads), self._heads[1]], 1)
        swapped = unrotated.roll(self._head_size // 2, -1)
        query, key = (unrotated * cos).addcmul_(swapped, sin * self._signs).split(self._heads, 1)
        attended = attend(self, query, key, value, segments=segments, sliding_window=self._window)
        hidden = hidden + self._out(attended[0].reshape(1, count, -1))
        gate, up = self._gate_and_up(self._normalize_for_mlp(hidden)).chunk(2, -1)
        return hidden + self._down(silu(gate).mul_(up))


def _norm(norm: Any) -> Layer:
    weight, epsilon = norm.weight.detach().clone(), norm.variance_epsilon
    return lambda hidden: rms_norm(hidden, weight.shape, weight, epsilon)
