"""Builds training batches from sentence prefixes, and computes the loss on them."""

import random
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset
from transformers.modeling_outputs import SequenceClassifierOutput

from onlevel_meter.levels import Level
from onlevel_predictor.classifier import Classifier
from onlevel_predictor.encoder import Encoder
from onlevel_training.prefixes import SentencePrefix

_UNLABELLED = -1
_TEACHER_WEIGHT = 0.5


@dataclass(frozen=True)
class OutputScheme:
    """Which label each output of a model is trained to predict.

    A plain classifier has one output. It predicts the level of the whole sentence or, with `rest`,
    the level from the current word to the sentence's end.

    A `per_token` model has an output row for each token. The first row predicts the sentence's
    level, the first token of each word predicts that word's level, and the last row predicts the
    level of the words still to come.
    """

    levels: tuple[Level, ...]
    encoder: Encoder
    rest: bool
    per_token: bool

    def label(self, prefix: SentencePrefix) -> int:
        """The label of the sequence-level output, which is row 0.

        For a per-token model it is always the sentence's level, because the other rows already
        predict the rest of the sentence.
        """
        return prefix.rest_rank if self.rest and not self.per_token else prefix.sentence.rank

    def word_rows(
        self, prefix: SentencePrefix, spans: list[tuple[int, int]]
    ) -> list[tuple[int, int]]:
        """For each word of the prefix, the output row of its first token and its level's rank."""
        ends = [end for _, end in spans]
        return [
            (len(self.encoder.leading_ids) + bisect_right(ends, word.start), word.rank)
            for word in prefix.started_words
            if spans and spans[0][0] < word.end and word.start < ends[-1]
        ]

    def example(self, prefix: SentencePrefix) -> tuple[list[int], list[int]]:
        """Token ids, and a label for each row of output."""
        ids, spans = self.encoder.ids_and_spans(prefix.text)
        if not self.per_token:
            return ids, [self.label(prefix)]
        labels = [0] * len(ids)
        for row, rank in self.word_rows(prefix, spans):
            labels[row] = max(labels[row], rank)
        text_labels = self.label(prefix), prefix.ahead_rank
        labels[0], labels[-1] = text_labels if prefix.natural else (_UNLABELLED, _UNLABELLED)
        return ids, labels


class Batches(Dataset[dict[str, Tensor]]):
    """A dataset whose items are whole batches, bucketed by length to minimise padding."""

    def __init__(
        self,
        prefixes: list[SentencePrefix],
        size: int,
        scheme: OutputScheme,
        pad_id: int,
        teacher: Classifier | None,
    ) -> None:
        shuffled = random.Random(0).sample(prefixes, len(prefixes))
        self._prefixes = sorted(shuffled, key=lambda prefix: len(prefix.started_words))
        self._size, self._scheme, self._pad_id, self._teacher = size, scheme, pad_id, teacher
        # The extra last row is all zeros. `_UNLABELLED` (-1) selects it, so padding and unlabelled
        # positions add nothing to the loss.
        self._one_hot = np.eye(len(scheme.levels) + 1, len(scheme.levels), dtype=np.float32)

    def __len__(self) -> int:
        return -(-len(self._prefixes) // self._size)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        prefixes = self._prefixes[index * self._size : (index + 1) * self._size]
        ids, labels = zip(*map(self._scheme.example, prefixes), strict=True)
        targets = self._one_hot[_padded(labels, _UNLABELLED)]
        if self._teacher:
            self._blend_in_teacher(self._teacher, prefixes, targets)
        tokens = torch.from_numpy(_padded(ids, -1))
        return {
            "input_ids": tokens.where(tokens >= 0, self._pad_id),
            "attention_mask": (tokens >= 0).long(),
            "labels": torch.from_numpy(targets),
        }

    def _blend_in_teacher(
        self, teacher: Classifier, prefixes: list[SentencePrefix], targets: np.ndarray
    ) -> None:
        """Mixes the teacher's probabilities into `targets` in place, for distillation.

        The teacher may tokenize differently, so only the rows that describe the whole text are
        mixed: the first and, if both models are per-token, the last.
        """
        teacher_logits = teacher.logits([prefix.text for prefix in prefixes])
        for prefix, logits, target in zip(prefixes, teacher_logits, targets, strict=True):
            if prefix.natural:
                ends = [0, -1] if self._scheme.per_token and teacher.per_token else [0]
                rows = np.flatnonzero(target.any(1))[ends]
                probabilities = torch.from_numpy(logits[ends]).softmax(1).numpy()
                target[rows] += _TEACHER_WEIGHT * (probabilities - target[rows])


def _padded(rows: tuple[list[int], ...], filler: int) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + [filler] * (width - len(row)) for row in rows])


class BalancedLoss:
    """Class-weighted cross-entropy that gives rare levels more weight in the sequence-level output.

    Class weights alone would multiply each class's predicted odds by its weight. Adding the
    log-weights to the logits during training (logit adjustment) cancels that bias, so the saved
    model's probabilities stay calibrated.
    """

    def __init__(self, labels: list[int], classes: int) -> None:
        shares = (torch.tensor(labels).bincount(minlength=classes) + 1) / (len(labels) + classes)
        self._weights = shares.rsqrt() / shares.sqrt().sum()

    def __call__(self, outputs: SequenceClassifierOutput, labels: Tensor, **_: object) -> Tensor:
        weights = torch.ones_like(labels[0])
        weights[0] = self._weights
        logits = outputs["logits"].float().view_as(labels) + weights.log()
        loss: Tensor = -(labels * weights * logits.log_softmax(-1)).sum() / len(labels)
        return loss
