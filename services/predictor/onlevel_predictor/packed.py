"""ModernBERT's forward pass over texts laid end to end, with no padding.

For one short text, most of transformers' time goes on masks, rotary tables and module dispatch.
This reads the same weights and leaves those out.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import ModernBertForSequenceClassification

from onlevel_predictor.cuda_graphs import Graphed
from onlevel_predictor.encoder import MAX_TOKENS
from onlevel_predictor.linear import Layer, fused_linear


class PackedModernBert:
    def __init__(self, model: ModernBertForSequenceClassification, per_token: bool) -> None:
        body, head, config = model.model, model.head, model.config
        self._per_token = per_token
        self._device, self._dtype = model.device, model.dtype
        self._averages = config.classifier_pooling == "mean"
        self._embeddings = body.embeddings.tok_embeddings.weight.detach()
        self._first_norm, self._last_norm = _norm(body.embeddings.norm), _norm(body.final_norm)
        self._blocks = [_Block(layer, config.num_attention_heads) for layer in body.layers]
        self._head = [fused_linear(head.dense), head.act.forward, _norm(head.norm)]
        self._head.append(fused_linear(model.classifier))
        self._rotations = {block.kind: _rotation(model, block.kind) for block in self._blocks}
        on_cuda = self._device.type == "cuda"
        # Attention is quadratic in the length of a pack (the texts concatenated for one pass). At
        # this size it stays a small part of the computation.
        self._pack_size = 1024 if on_cuda else max(config.hidden_size, 128)
        places = torch.arange(max(self._pack_size, MAX_TOKENS), device=self._device)
        self._nearby = self._mask((places[:, None] - places).abs() <= config.sliding_window)
        self._run: Layer = self._forward
        if on_cuda:
            self._run = Graphed(self._forward, places.new_zeros(len(places), 3))

    def __call__(self, texts: Sequence[list[int]]) -> list[np.ndarray]:
        """Each text's logits: a row for each token, or the classifier's one row."""
        logits = []
        for pack in self._packs(texts):
            columns = [
                [*chain(*pack)],
                [position for ids in pack for position in range(len(ids))],
                [number for number, ids in enumerate(pack, 1) for _ in ids],
            ]
            rows = self._run(torch.from_numpy(np.array(columns).T).to(self._device)).cpu().numpy()
            for ids in pack:
                logits.append(rows[: len(ids) if self._per_token else 1])
                rows = rows[len(ids) :]
        return logits

    def _packs(self, texts: Sequence[list[int]]) -> Iterator[Sequence[list[int]]]:
        start = size = 0
        for index, ids in enumerate(texts):
            if size and size + len(ids) > self._pack_size:
                yield texts[start:index]
                start, size = index, 0
            size += len(ids)
        yield texts[start:]

    def _mask(self, visible: Tensor) -> Tensor:
        """Builds an additive mask once, since SDPA would convert a Boolean one in every layer."""
        return torch.where(visible, 0, -torch.inf).to(self._dtype)

    def _forward(self, tokens: Tensor) -> Tensor:
        ids, positions, texts = tokens.unbind(1)
        same_text = texts[:, None] == texts
        own, length = self._mask(same_text), ids.shape[0]
        masks = {"full_attention": own, "sliding_attention": own + self._nearby[:length, :length]}
        rotations = {
            kind: torch.view_as_complex(table.index_select(0, positions))
            for kind, table in self._rotations.items()
        }

        x = self._first_norm(self._embeddings.index_select(0, ids))
        for block in self._blocks:
            x = block(x, rotations[block.kind], masks[block.kind])
        x = self._last_norm(x)

        if self._averages:
            x = (same_text.float() @ x.float() / same_text.sum(1, keepdim=True)).to(self._dtype)
        for layer in self._head:
            x = layer(x)
        return x.float()


class _Block:
    def __init__(self, layer: Any, heads: int) -> None:
        self.kind: str = layer.attention_type
        self._heads = heads
        self._attention_norm, self._mlp_norm = _norm(layer.attn_norm), _norm(layer.mlp_norm)
        self._qkv, self._out = (
            fused_linear(_paired(layer.attn.Wqkv, heads)),
            fused_linear(layer.attn.Wo),
        )
        self._up, self._down = fused_linear(layer.mlp.Wi), fused_linear(layer.mlp.Wo)
        self._activation: Layer = layer.mlp.act.forward

    def __call__(self, x: Tensor, rotation: Tensor, mask: Tensor) -> Tensor:
        length = x.shape[0]
        pairs = self._qkv(self._attention_norm(x)).float().view(length, -1, 2)
        qkv = torch.view_as_real(torch.view_as_complex(pairs) * rotation).to(x.dtype)
        query, key, value = qkv.view(1, length, 3, self._heads, -1).transpose(1, 3).unbind(2)
        attended = scaled_dot_product_attention(query, key, value, mask)
        x = self._out(attended.transpose(1, 2).reshape(length, -1)).add_(x)
        value, gate = self._up(self._mlp_norm(x)).chunk(2, -1)
        return self._down(self._activation(value).mul_(gate)).add_(x)


def _paired(qkv: nn.Linear, heads: int) -> nn.Linear:
    """Copies the QKV layer with each RoPE pair adjacent, so RoPE is one complex multiplication."""
    rows = torch.arange(qkv.out_features).view(3, heads, 2, -1)
    order = torch.cat([rows[:2].transpose(2, 3).flatten(), rows[2].flatten()])
    paired = deepcopy(qkv)
    paired.load_state_dict({name: each[order] for name, each in qkv.state_dict().items()})
    return paired


def _rotation(model: ModernBertForSequenceClassification, kind: str) -> Tensor:
    """The RoPE table: for each position, a complex factor for each feature pair of Q, K and V."""
    positions = torch.arange(MAX_TOKENS, device=model.device)
    cos, sin = model.model.rotary_emb(positions.float(), positions[None], kind)
    one_head = torch.stack([cos[0], sin[0]], -1).chunk(2, 1)[0]
    turns = one_head.repeat(1, model.config.num_attention_heads, 1)
    # Values are not rotated, so they use position 0's factors, which are the identity.
    return torch.cat([turns, turns, turns[:1].expand_as(turns)], 1)


def _norm(layer: nn.Module) -> Layer:
    if not isinstance(layer, nn.LayerNorm):
        return layer.forward
    shape, weight, bias, epsilon = layer.normalized_shape, layer.weight, layer.bias, layer.eps
    return lambda x: torch.layer_norm(x, shape, weight, bias, epsilon)
