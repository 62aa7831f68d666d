"""Runs a sequence classifier over levels on a batch of texts."""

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
            else partial(_by_length, model.eval())
        )

    @torch.inference_mode()
    def logits(self, texts: Sequence[Text]) -> list[np.ndarray]:
        """For each text, a column per level, easiest first. Row 0 is the classifier's output."""
        ids = [self.encoder.ids(text) for text in texts]
        outputs = self._forward(ids)
        # A NaN spreads through attention to every text in its pack, masked or not.
        if len(ids) > 1 and not np.isfinite(np.concatenate(outputs)).all():
            outputs = [self._forward([own])[0] for own in ids]
        return [rows.take(self._columns, 1) for rows in outputs]


def _by_length(model: PreTrainedModel, texts: Sequence[list[int]]) -> list[np.ndarray]:
    """Candidates for one prefix come in few lengths, so equal lengths batch without padding."""
    outputs: dict[int, np.ndarray] = {}
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    for _, group in groupby(order, key=lambda index: len(texts[index])):
        indexes = list(group)
        ids = torch.tensor([texts[index] for index in indexes], device=model.device)
        logits = model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        outputs.update(zip(indexes, logits[:, None].float().cpu().numpy(), strict=True))
    return [outputs[index] for index in range(len(texts))]


def is_tiny(config: PreTrainedConfig, device: torch.device) -> bool:
    """Whether converting to bfloat16, or waking more threads, would take longer than it saves."""
    return device.type == "cpu" and bool(config.hidden_size < 256)


def at_or_below(logits: np.ndarray) -> np.ndarray:
    """For each row and level, the log-probability of that level or an easier one."""
    cumulative: np.ndarray = np.logaddexp.accumulate(logits, axis=-1)
    cumulative -= cumulative[..., -1:]
    return cumulative
