"""Rank correlation."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def spearman(pairs: Sequence[tuple[float, float]]) -> float:
    def ranks(values: Sequence[float]) -> Any:
        _, positions, ties = np.unique(values, return_inverse=True, return_counts=True)
        return (np.cumsum(ties) - (ties - 1) / 2)[positions]

    return float(np.corrcoef([ranks(values) for values in zip(*pairs, strict=True)])[0, 1])
