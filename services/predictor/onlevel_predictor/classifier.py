"""Batched inference with a sequence classifier whose classes are language levels."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import torch
from transformers import (
    ModernBertForSequenceClassification,
    PreTrainedConfig,
    PreTrainedModel,
    TokenizersBackend,
)

from onlevel_meter.levels import Level
from onlevel_predictor.encoder import Encoder, Text
from onlevel_predictor.packed import PackedModernBert


class Classifier:
    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: TokenizersBackend,
        levels: Sequence[Level],
        end_marker: str = "",
        per_token: bool = False,
    ) -> None:
        self.levels = sorted(levels, key=lambda level: level.rank)
        self.per_token = per_token
        self.tiny = is_tiny(model.config, model.device)
        self.encoder = Encoder(tokenizer, end_marker)
        self._columns = np.array([levels.index(level) for level in self.levels])
        self._forward: Callable[[Sequence[list[int]]], list[np.ndarray]] = (
            PackedModernBert(model, per_token)
            if isinstance(model, ModernBertForSequenceClassification)
            else partial(_forward_grouped_by_length, model.eval())
        )

    @torch.inference_mode()
    def logits(self, texts: Sequence[Text]) -> list[np.ndarray]:
        """For each text, an array of logits with one column per level, easiest first.

        Row 0 is the sequence-level output. A per-token model has one row for each token.
        """
        ids = [self.encoder.ids(text) for text in texts]
        outputs = self._forward(ids)
        # Texts are packed into one sequence, where a NaN spreads to the others through attention
        # despite the mask. Running each text alone confines the failure to the text that caused it.
        if len(ids) > 1 and not np.isfinite(np.concatenate(outputs)).all():
            outputs = [self._forward([text_ids])[0] for text_ids in ids]
        return [rows.take(self._columns, 1) for rows in outputs]


def _forward_grouped_by_length(
    model: PreTrainedModel, texts: Sequence[list[int]]
) -> list[np.ndarray]:
    """Runs one forward pass for each token length, which needs no padding.

    The candidates for one prefix have few distinct lengths, so there are few passes.
    """
    outputs: dict[int, np.ndarray] = {}
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    for _, group in groupby(order, key=lambda index: len(texts[index])):
        indexes = list(group)
        ids = torch.tensor([texts[index] for index in indexes], device=model.device)
        logits = model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        outputs.update(zip(indexes, logits[:, None].float().cpu().numpy(), strict=True))
    return [outputs[index] for index in range(len(texts))]


def is_tiny(config: PreTrainedConfig, device: torch.device) -> bool:
    """Whether the model is so small that bfloat16 or more CPU threads would slow it down."""
    return device.type == "cpu" and bool(config.hidden_size < 256)


def at_or_below(logits: np.ndarray) -> np.ndarray:
    """For each row and level, the log-probability of that level or an easier one."""
    cumulative: np.ndarray = np.logaddexp.accumulate(logits, axis=-1)
    cumulative -= cumulative[..., -1:]
    return cumulative
