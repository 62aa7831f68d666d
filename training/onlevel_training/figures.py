"""Measures a saved checkpoint on held-out sentences. Each question is "at or below the level?"."""

from collections.abc import Iterator

import numpy as np

from onlevel_predictor.classifier import Classifier, at_or_below
from onlevel_training.batches import OutputScheme
from onlevel_training.corpus import Sentence, hardest
from onlevel_training.prefixes import SentencePrefix, draw_prefixes

Figures = dict[str, dict[str, list[float]]]
"""By table and row, a figure for each level but the hardest, where the answer is always yes."""

_LENGTHS = {"0–2 words": (0, 2), "3–5 words": (3, 5), "6–10 words": (6, 10), "11+ words": (11, 999)}
_BINS = 10


def measure(classifier: Classifier, task: OutputScheme, sentences: list[Sentence]) -> Figures:
    whole = [SentencePrefix(sentence, len(sentence.text) + 1) for sentence in sentences]
    cuts = draw_prefixes(sentences, 4 * len(sentences), task.levels[0].language, seed=0)
    outputs = _outputs(classifier, cuts)

    figures = {"Whole sentences": _whole(task, whole, _outputs(classifier, whole))}
    own = np.array([rows[0] for rows in outputs])
    name = "the rest of the sentence" if task.rest and not task.per_token else "the sentence"
    figures |= _by_length(name, cuts, own, [task.label(prefix) for prefix in cuts])
    if task.per_token:
        rest = np.array([_rest(task, *pair) for pair in zip(cuts, outputs, strict=True)])
        figures |= _by_length("the rest of the sentence", cuts, rest, [p.rest for p in cuts])
    halves = [
        SentencePrefix(s, s.words[len(s.words) // 2 - 1].end) for s in sentences if len(s.words) > 3
    ]
    running = [n for n, prefix in enumerate(cuts) if 0 < prefix.cut < len(prefix.sentence.text)]
    for title, prefixes, rows in [
        ("half-sentences", halves, _outputs(classifier, halves)),
        ("prefixes of any length", [cuts[n] for n in running], [outputs[n] for n in running]),
    ]:
        figures[f"A later hard word, from {title} with none yet"] = _ahead(task, prefixes, rows)
    return figures


def balanced_accuracy(chances: np.ndarray, truths: np.ndarray) -> float:
    return (_mean(chances[truths] >= 0.5) + _mean(chances[~truths] < 0.5)) / 2


def calibration_error(chances: np.ndarray, truths: np.ndarray) -> float:
    """The mean gap between stated chance and outcome, over bins of equal width."""
    bins = np.minimum(chances * _BINS, _BINS - 1).astype(int)
    gaps = np.bincount(bins, weights=chances - truths)
    return float(np.abs(gaps).sum() / len(chances)) if len(chances) else np.nan


def auc(scores: np.ndarray, truths: np.ndarray) -> float:
    """The chance that a true case outscores a false one, ties counting half."""
    true, false = scores[truths], np.sort(scores[~truths])
    beaten = (false.searchsorted(true, "left") + false.searchsorted(true, "right")) / 2
    return _mean(beaten) / len(false) if len(false) else np.nan


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan


def _outputs(classifier: Classifier, prefixes: list[SentencePrefix]) -> list[np.ndarray]:
    return [np.exp(at_or_below(rows)) for rows in classifier.logits([p.text for p in prefixes])]


def _rest(task: OutputScheme, prefix: SentencePrefix, rows: np.ndarray) -> np.ndarray:
    words = task.word_rows(prefix, task.encoder.ids_and_spans(prefix.text)[1])
    chances: np.ndarray = rows[words[-1][0] if words else 1 :].prod(0)
    return chances


def _questions(chances: np.ndarray, ranks: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for rank in range(chances.shape[1] - 1):
        yield chances[:, rank], ranks <= rank


def _whole(
    task: OutputScheme, prefixes: list[SentencePrefix], outputs: list[np.ndarray]
) -> dict[str, list[float]]:
    ranks = np.array([task.label(prefix) for prefix in prefixes])
    questions = list(_questions(np.array([rows[0] for rows in outputs]), ranks))
    return {
        "share at or below": [_mean(truths) for _, truths in questions],
        "balanced accuracy": [balanced_accuracy(*question) for question in questions],
    }


def _by_length(
    name: str, prefixes: list[SentencePrefix], chances: np.ndarray, ranks: list[int]
) -> Figures:
    lengths = np.array([len(prefix.begun) for prefix in prefixes])
    groups = {row: (low <= lengths) & (lengths <= high) for row, (low, high) in _LENGTHS.items()}
    groups["all"] = lengths >= 0
    measures = {"Balanced accuracy": balanced_accuracy, "Calibration error": calibration_error}
    return {
        f"{title} on prefixes, for {name}": {
            row: [figure(*each) for each in _questions(chances[group], np.array(ranks)[group])]
            for row, group in groups.items()
        }
        for title, figure in measures.items()
    }


def _ahead(
    task: OutputScheme, prefixes: list[SentencePrefix], outputs: list[np.ndarray]
) -> dict[str, list[float]]:
    so_far = np.array([hardest(prefix.begun) for prefix in prefixes])
    ahead = np.array([prefix.ahead for prefix in prefixes])
    lengths = np.array([len(prefix.begun) for prefix in prefixes])
    columns = []
    for rank in range(len(task.levels) - 1):
        clean = so_far <= rank
        risks, hard = np.array([1 - rows[-1, rank] for rows in outputs])[clean], ahead[clean] > rank
        length = lengths[clean]
        by_length = auc(length, hard)
        # Length can't tell apart two prefixes of one length, so this AUC owes nothing to it.
        pairs = [
            (auc(risks[length == n], hard[length == n]), sum(length == n)) for n in set(length)
        ]
        matched = np.repeat([area for area, _ in pairs], [count for _, count in pairs])
        beyond_length = _mean(matched[~np.isnan(matched)])
        columns.append(
            [_mean(hard), auc(risks, hard), max(by_length, 1 - by_length), beyond_length]
        )
    rows = ["base rate", "AUC", "AUC of length alone", "AUC among equal lengths"]
    return dict(zip(rows, np.array(columns).T.tolist(), strict=True))
