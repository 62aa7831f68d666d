"""Builds the summary tables, with confidence intervals from a paired bootstrap over dialogues."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onlevel_eval.measures import MISS_RATE, PERPLEXITY, Measured

RESAMPLES = 2000
PAPER_PERPLEXITY = 1.13
"""The perplexity of the paper's strongest setting (λ = 0.9), as a multiple of its baseline's."""

Draws = np.ndarray
"""A statistic's value on the actual dialogues, followed by its value on each bootstrap resample."""


class Estimate(NamedTuple):
    value: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        interval = "" if self.low is None else f" [{self.low:.3g}, {self.high:.3g}]"
        return f"{self.value:.3g}{interval}"


Cells = dict[str, Estimate | str | None]
Table = dict[str, Cells]


def estimate(draws: Draws) -> Estimate | None:
    """The point estimate and its 95% interval, or None if the statistic is undefined.

    The interval is left out if the statistic is defined in fewer than 95% of the resamples.
    """
    value, resampled = float(draws[0]), draws[1:][np.isfinite(draws[1:])]
    if not np.isfinite(value):
        return None
    if len(resampled) < 0.95 * RESAMPLES:
        return Estimate(value, None, None)
    return Estimate(value, *np.percentile(resampled, [2.5, 97.5]).tolist())


@dataclass
class Group:
    """Replies that are summarised together, such as one level's. The first arm is the reference."""

    rows: list[Measured]

    def __post_init__(self) -> None:
        self.arms = {row.turn.arm: row.turn for row in self.rows}
        self.reference = next(iter(self.arms))
        names = dict.fromkeys(row.turn.dialogue for row in self.rows)
        self.dialogues = {name: index for index, name in enumerate(names)}
        count = len(names)
        drawn = np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES)
        # With a single dialogue every resample is identical, and the interval would have zero
        # width. Zero weights make the resamples undefined, so that no interval is shown.
        self._weights = np.vstack([np.ones(count), drawn * (count > 1)])
        self._sums = defaultdict[tuple[str, str], Draws](lambda: np.zeros((count, 2)))
        for row in self.rows:
            for name, pair in row.measures.items():
                self._sums[row.turn.arm, name][self.dialogues[row.turn.dialogue]] += pair
            by_round = self._sums[row.turn.arm, f"round {row.turn.round}"]
            by_round[self.dialogues[row.turn.dialogue]] += row.measures[MISS_RATE]
        self.measures = list(dict.fromkeys(name for row in self.rows for name in row.measures))

    def value(self, arm: str, measure: str) -> Draws:
        numerators, denominators = (self._weights @ self._sums[arm, measure]).T
        pooled = _divide(numerators, denominators)
        return np.exp(pooled) if measure == PERPLEXITY else pooled

    def ratio(self, arm: str, measure: str) -> Draws:
        return _divide(self.value(arm, measure), self.value(self.reference, measure))

    def curves(self) -> dict[str, list[str]]:
        """The arms of each λ sweep, by increasing λ. Empty if perplexity was not measured."""
        curves = defaultdict[str, list[str]](list)
        for arm, turn in sorted(self.arms.items(), key=lambda item: item[1].fusion_lambda):
            if "fudge" in turn.family or turn.fusion_lambda:
                curves[turn.family].append(arm)
        for family, arms in curves.items():
            # At λ = 0, fudge generates exactly the baseline's replies, so the baseline is the
            # curve's first point. That does not hold if the arm sets a preset or a sampling option.
            if "baseline" in self.arms and re.fullmatch(r"fudge(,(predictor|label)=\w+)*", family):
                arms.insert(0, "baseline")
        return curves if PERPLEXITY in self.measures else {}

    def tables(self) -> dict[str, Table]:
        arms, others = list(self.arms), list(self.arms)[1:]
        # Metrics that are zero in every arm are hidden. "Replies" still counts the yes/no ones.
        shown = [m for m in self.measures if any(self.value(arm, m)[0] for arm in arms)]
        tables: dict[str, Table] = {
            "Replies": dict(self._counts()),
            "Measures": {m: {a: estimate(self.value(a, m)) for a in arms} for m in shown},
            f"As a multiple of {self.reference}": {
                m: {a: estimate(self.ratio(a, m)) for a in others} for m in shown if others
            },
            "Miss rate by round": dict(self._rounds()),
            "At equal perplexity": dict(self._at_equal_perplexity()),
        }
        return {title: table for title, table in tables.items() if table}

    def _counts(self) -> Iterator[tuple[str, Cells]]:
        """For each yes/no metric, how many of the replies that were scored on it are a yes."""
        pairs = (pair for row in self.rows for pair in row.measures.items())
        for name in dict.fromkeys(name for name, (part, _) in pairs if isinstance(part, bool)):
            totals = {arm: self._sums[arm, name].sum(axis=0) for arm in self.arms}
            yield name, {arm: f"{yes:.0f} of {of:.0f}" for arm, (yes, of) in totals.items()}

    def _rounds(self) -> Iterator[tuple[str, Cells]]:
        last = max(row.turn.round for row in self.rows)
        if last > 1:
            for name in (f"round {number}" for number in range(1, last + 1)):
                yield name, {arm: estimate(self.value(arm, name)) for arm in self.arms}
            drift = {
                a: self.value(a, f"round {last}") - self.value(a, "round 1") for a in self.arms
            }
            yield "last less first", {arm: estimate(draws) for arm, draws in drift.items()}

    def _at_equal_perplexity(self) -> Iterator[tuple[str, Cells]]:
        """Compares miss rates at equal perplexity, by interpolating along each λ curve.

        Each curve is read at `PAPER_PERPLEXITY`, and at the perplexity of each arm on another
        curve.
        """
        curves = self.curves()
        for family, arms in curves.items():
            costs = np.stack([self.ratio(arm, PERPLEXITY) for arm in arms])
            misses = np.stack([self.ratio(arm, MISS_RATE) for arm in arms])
            lambdas = np.ones_like(costs) * [[self.arms[arm].fusion_lambda] for arm in arms]
            rivals = [a for other in curves.values() for a in other if a not in [*arms, "baseline"]]
            for rival in [None, *rivals]:
                cost = self.ratio(rival, PERPLEXITY) if rival else costs[0] * 0 + PAPER_PERPLEXITY
                miss = _interpolate(costs, misses, cost)
                theirs = self.ratio(rival, MISS_RATE) if rival else miss * np.nan
                cells: Cells = {
                    "perplexity ×": estimate(cost),
                    "λ": estimate(_interpolate(costs, lambdas, cost)),
                    "miss rate ×": estimate(miss),
                    "miss rate ÷ that arm's": estimate(_divide(miss, theirs)),
                }
                if cells["λ"] or not rival:
                    yield f"{family} at {rival or f'{PAPER_PERPLEXITY}×'}", cells


def _divide(numerators: Draws, denominators: Draws) -> Draws:
    undefined = np.full(len(numerators), np.nan)
    return np.divide(numerators, denominators, out=undefined, where=denominators != 0)  # type: ignore[no-any-return]


def _interpolate(xs: Draws, ys: Draws, x: Draws) -> Draws:
    """Interpolates y linearly in the first segment that contains x, or gives NaN if none does."""
    found = np.full(len(x), np.nan)
    for left in reversed(range(len(xs) - 1)):
        share = _divide(x - xs[left], xs[left + 1] - xs[left])
        between = ys[left] + share * (ys[left + 1] - ys[left])
        found = np.where((share >= 0) & (share <= 1), between, found)
    return found
