"""ModernBERT's forward pass over texts laid end to end, with no padding.

For one short text, most of transformers' time goes on masks, rotary tables and module dispatch.
This reads the same weights and leaves those out.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear, scaled_dot_product_attention
from transformers import ModernBertForSequenceClassification

from onlevel_predictor.cuda_graphs import Graphed
from onlevel_predictor.encoder import MAX_TOKENS


class PackedModernBert:
    def __init__(self, model: ModernBertForSequenceClassification, per_token: bool) -> None:
        self._model = model
        self._per_token = per_token
        self._device, self._dtype = model.device, model.dtype
        self._heads = model.config.num_attention_heads
        self._window = model.config.sliding_window
        self._averages = model.config.classifier_pooling == "mean"
        kinds = {str(layer.attention_type) for layer in model.model.layers}
        self._rotations = {kind: self._rotation(kind) for kind in kinds}
        on_cuda = self._device.type == "cuda"
        self._run = Graphed(self._forward) if on_cuda else self._forward
        # Attention spans a whole pack. At this size it stays a small part of the arithmetic.
        self._pack_size = 1024 if on_cuda else max(model.config.hidden_size, 128)

    def __call__(self, texts: Sequence[list[int]]) -> list[np.ndarray]:
        """Each text's logits: a row for each token, or the classifier's one row."""
        logits = []
        for pack in self._packs(texts):
            columns = [
                (token, position, number)
                for number, ids in enumerate(pack, 1)
                for position, token in enumerate(ids)
            ]
            rows = self._run(torch.from_numpy(np.array(columns)).to(self._device)).cpu().numpy()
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

    def _rotation(self, kind: str) -> Tensor:
        """Cosines and sines by position, the sines signed so that a roll does `rotate_half`."""
        positions = torch.arange(MAX_TOKENS, device=self._device)
        cos, sin = self._model.model.rotary_emb(positions.float(), positions[None], kind)
        sin[..., : sin.shape[-1] // 2] *= -1
        return torch.cat([cos, sin])

    def _forward(self, tokens: Tensor) -> Tensor:
        body, head, classifier = self._model.model, self._model.head, self._model.classifier
        ids, positions, texts = tokens.unbind(1)
        same_text = texts[:, None] == texts
        near = same_text & ((positions[:, None] - positions).abs() <= self._window)
        masks = {"full_attention": same_text, "sliding_attention": near}
        rotations = {kind: table[:, positions].unbind() for kind, table in self._rotations.items()}

        x = _norm(body.embeddings.norm, embedding(ids, body.embeddings.tok_embeddings.weight))
        for layer in body.layers:
            kind, attention, mlp = layer.attention_type, layer.attn, layer.mlp
            qkv = _linear(attention.Wqkv, _norm(layer.attn_norm, x))
            x = x + _linear(attention.Wo, self._attend(qkv, rotations[kind], masks[kind]))
            value, gate = _linear(mlp.Wi, _norm(layer.mlp_norm, x)).chunk(2, -1)
            x = x + _linear(mlp.Wo, mlp.act.forward(value) * gate)
        x = _norm(body.final_norm, x)

        if self._averages:
            x = (same_text.float() @ x.float() / same_text.sum(1, keepdim=True)).to(self._dtype)
        x = _norm(head.norm, head.act.forward(_linear(head.dense, x)))
        return _linear(classifier, x).float()

    def _attend(self, qkv: Tensor, rotation: Sequence[Tensor], mask: Tensor) -> Tensor:
        length, (cos, sin) = qkv.shape[0], rotation
        qkv = qkv.view(length, 3, 1, self._heads, -1).permute(1, 2, 3, 0, 4)
        unrotated = qkv[:2]
        rotated = torch.addcmul(unrotated * cos, unrotated.roll(cos.shape[-1] // 2, -1), sin)
        query, key = rotated.to(self._dtype).unbind()
        attended = scaled_dot_product_attention(query, key, qkv[2], mask)
        return attended.transpose(1, 2).reshape(length, -1)


def _linear(layer: nn.Linear, x: Tensor) -> Tensor:
    return linear(x, layer.weight, layer.bias)


def _norm(layer: nn.Module, x: Tensor) -> Tensor:
    if not isinstance(layer, nn.LayerNorm):
        return x
    return torch.layer_norm(x, layer.normalized_shape, layer.weight, layer.bias, layer.eps)
