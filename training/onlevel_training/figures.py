"""Evaluates a saved checkpoint on held-out sentences.

Each level is evaluated as a binary classification: is the text at or below this level?
"""

from collections.abc import Iterator

import numpy as np

from onlevel_predictor.classifier import Classifier, at_or_below
from onlevel_training.batches import OutputScheme
from onlevel_training.corpus import Sentence, hardest
from onlevel_training.prefixes import SentencePrefix, draw_prefixes

Figures = dict[str, dict[str, list[float]]]
"""Metrics by table title and row name, with one value for each level.

The hardest level is left out, because every text is at or below it.
"""

_LENGTHS = {"0–2 words": (0, 2), "3–5 words": (3, 5), "6–10 words": (6, 10), "11+ words": (11, 999)}
_BINS = 10


def measure(classifier: Classifier, scheme: OutputScheme, sentences: list[Sentence]) -> Figures:
    whole = [SentencePrefix(sentence, len(sentence.text) + 1) for sentence in sentences]
    cuts = draw_prefixes(sentences, 4 * len(sentences), scheme.levels[0].language, seed=0)
    outputs = _cumulative_probabilities(classifier, cuts)

    whole_outputs = _cumulative_probabilities(classifier, whole)
    figures = {"Whole sentences": _whole_sentence_figures(scheme, whole, whole_outputs)}
    sequence_level = np.array([rows[0] for rows in outputs])
    name = "the rest of the sentence" if scheme.rest and not scheme.per_token else "the sentence"
    figures |= _by_length(name, cuts, sequence_level, [scheme.label(prefix) for prefix in cuts])
    if scheme.per_token:
        rest = np.array(
            [_rest_probabilities(scheme, *pair) for pair in zip(cuts, outputs, strict=True)]
        )
        figures |= _by_length("the rest of the sentence", cuts, rest, [p.rest_rank for p in cuts])
    halves = [
        SentencePrefix(s, s.words[len(s.words) // 2 - 1].end) for s in sentences if len(s.words) > 3
    ]
    mid_sentence = [
        n for n, prefix in enumerate(cuts) if 0 < prefix.cut < len(prefix.sentence.text)
    ]
    for title, prefixes, rows in [
        ("half-sentences", halves, _cumulative_probabilities(classifier, halves)),
        (
            "prefixes of any length",
            [cuts[n] for n in mid_sentence],
            [outputs[n] for n in mid_sentence],
        ),
    ]:
        figures[f"A later hard word, from {title} with none yet"] = _look_ahead_figures(
            scheme, prefixes, rows
        )
    return figures


def balanced_accuracy(probabilities: np.ndarray, truths: np.ndarray) -> float:
    return (_mean(probabilities[truths] >= 0.5) + _mean(probabilities[~truths] < 0.5)) / 2


def calibration_error(probabilities: np.ndarray, truths: np.ndarray) -> float:
    """Expected calibration error (ECE), over probability bins of equal width."""
    bins = np.minimum(probabilities * _BINS, _BINS - 1).astype(int)
    gaps = np.bincount(bins, weights=probabilities - truths)
    return float(np.abs(gaps).sum() / len(probabilities)) if len(probabilities) else np.nan


def auc(scores: np.ndarray, truths: np.ndarray) -> float:
    """ROC AUC: the probability that a positive outscores a negative, with ties counting half."""
    true, false = scores[truths], np.sort(scores[~truths])
    beaten = (false.searchsorted(true, "left") + false.searchsorted(true, "right")) / 2
    return _mean(beaten) / len(false) if len(false) else np.nan


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan


def _cumulative_probabilities(
    classifier: Classifier, prefixes: list[SentencePrefix]
) -> list[np.ndarray]:
    return [np.exp(at_or_below(rows)) for rows in classifier.logits([p.text for p in prefixes])]


def _rest_probabilities(
    scheme: OutputScheme, prefix: SentencePrefix, rows: np.ndarray
) -> np.ndarray:
    """P(the rest of the sentence is at or below each level), from a per-token model.

    It is the product over the rows from the current word's first token to the closing token.
    """
    words = scheme.word_rows(prefix, scheme.encoder.ids_and_spans(prefix.text)[1])
    probabilities: np.ndarray = rows[words[-1][0] if words else 1 :].prod(0)
    return probabilities


def _binary_problems(
    probabilities: np.ndarray, ranks: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for rank in range(probabilities.shape[1] - 1):
        yield probabilities[:, rank], ranks <= rank


def _whole_sentence_figures(
    scheme: OutputScheme, prefixes: list[SentencePrefix], outputs: list[np.ndarray]
) -> dict[str, list[float]]:
    ranks = np.array([scheme.label(prefix) for prefix in prefixes])
    problems = list(_binary_problems(np.array([rows[0] for rows in outputs]), ranks))
    return {
        "share at or below": [_mean(truths) for _, truths in problems],
        "balanced accuracy": [balanced_accuracy(*problem) for problem in problems],
    }


def _by_length(
    name: str, prefixes: list[SentencePrefix], probabilities: np.ndarray, ranks: list[int]
) -> Figures:
    lengths = np.array([len(prefix.started_words) for prefix in prefixes])
    groups = {row: (low <= lengths) & (lengths <= high) for row, (low, high) in _LENGTHS.items()}
    groups["all"] = lengths >= 0
    measures = {"Balanced accuracy": balanced_accuracy, "Calibration error": calibration_error}
    return {
        f"{title} on prefixes, for {name}": {
            row: [
                figure(*each)
                for each in _binary_problems(probabilities[group], np.array(ranks)[group])
            ]
            for row, group in groups.items()
        }
        for title, figure in measures.items()
    }


def _look_ahead_figures(
    scheme: OutputScheme, prefixes: list[SentencePrefix], outputs: list[np.ndarray]
) -> dict[str, list[float]]:
    so_far = np.array([hardest(prefix.started_words) for prefix in prefixes])
    ahead = np.array([prefix.ahead_rank for prefix in prefixes])
    lengths = np.array([len(prefix.started_words) for prefix in prefixes])
    columns = []
    for rank in range(len(scheme.levels) - 1):
        easy_so_far = so_far <= rank
        risks = np.array([1 - rows[-1, rank] for rows in outputs])[easy_so_far]
        hard = ahead[easy_so_far] > rank
        length = lengths[easy_so_far]
        by_length = auc(length, hard)
        # The AUC is also computed within each prefix length and averaged, which shows what the
        # model knows beyond the length of the prefix.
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
