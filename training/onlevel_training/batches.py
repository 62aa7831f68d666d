"""Turns prefixes into tensors, and a model's outputs for them into a loss."""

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
_TEACHER_SHARE = 0.5


@dataclass(frozen=True)
class OutputScheme:
    """What a model's outputs stand for."""

    levels: tuple[Level, ...]
    encoder: Encoder
    rest: bool
    per_token: bool

    def label(self, prefix: SentencePrefix) -> int:
        """The label of the classifier's own output. A per-token model gives the rest elsewhere."""
        return prefix.rest if self.rest and not self.per_token else prefix.sentence.rank

    def word_rows(
        self, prefix: SentencePrefix, spans: list[tuple[int, int]]
    ) -> list[tuple[int, int]]:
        """The row of each word's first token, and the word's rank."""
        ends = [end for _, end in spans]
        return [
            (len(self.encoder.opening) + bisect_right(ends, word.start), word.rank)
            for word in prefix.begun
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
        known = self.label(prefix), prefix.ahead
        labels[0], labels[-1] = known if prefix.natural else (_UNLABELLED, _UNLABELLED)
        return ids, labels


class Batches(Dataset[dict[str, Tensor]]):
    """Each item is a batch of prefixes of about one length, so that little of it is padding."""

    def __init__(
        self,
        prefixes: list[SentencePrefix],
        size: int,
        task: OutputScheme,
        pad_id: int,
        teacher: Classifier | None,
    ) -> None:
        shuffled = random.Random(0).sample(prefixes, len(prefixes))
        self._prefixes = sorted(shuffled, key=lambda prefix: len(prefix.begun))
        self._size, self._task, self._pad_id, self._teacher = size, task, pad_id, teacher
        # A last row of zeros, for what has no label.
        self._one_hot = np.eye(len(task.levels) + 1, len(task.levels), dtype=np.float32)

    def __len__(self) -> int:
        return -(-len(self._prefixes) // self._size)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        prefixes = self._prefixes[index * self._size : (index + 1) * self._size]
        ids, labels = zip(*map(self._task.example, prefixes), strict=True)
        targets = self._one_hot[_padded(labels, _UNLABELLED)]
        if self._teacher:
            self._blend_in(self._teacher, prefixes, targets)
        tokens = torch.from_numpy(_padded(ids, -1))
        return {
            "input_ids": tokens.where(tokens >= 0, self._pad_id),
            "attention_mask": (tokens >= 0).long(),
            "labels": torch.from_numpy(targets),
        }

    def _blend_in(
        self, teacher: Classifier, prefixes: list[SentencePrefix], targets: np.ndarray
    ) -> None:
        """The teacher's tokens differ, so only outputs for the whole text carry over."""
        opinions = teacher.logits([prefix.text for prefix in prefixes])
        for prefix, logits, target in zip(prefixes, opinions, targets, strict=True):
            if prefix.natural:
                ends = [0, -1] if self._task.per_token and teacher.per_token else [0]
                rows = np.flatnonzero(target.any(1))[ends]
                odds = torch.from_numpy(logits[ends]).softmax(1).numpy()
                target[rows] += _TEACHER_SHARE * (odds - target[rows])


def _padded(rows: tuple[list[int], ...], filler: int) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + [filler] * (width - len(row)) for row in rows])


class BalancedLoss:
    """Cross-entropy in which rare classes of the classifier's own output weigh more.

    Weights alone would multiply each class's predicted odds by its weight. Adding their logarithms
    to the logits, in training only, absorbs that, so the saved model gives true probabilities.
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
