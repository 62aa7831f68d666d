"""Sampling helpers: repetition penalties, top-p filtering and deterministic Gumbel noise."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from onlevel_orchestrator.options import Options

Floats = NDArray[np.float64]


def filtered_logits(
    token_ids: Sequence[int], logits: Sequence[float], reply_ids: Sequence[int], options: Options
) -> Floats:
    """The logits after penalties, with -inf for the tokens that are filtered out."""
    x = np.fromiter(logits, np.float64)
    if options.presence_penalty or options.frequency_penalty:
        uses = Counter(reply_ids)
        counts = np.array([uses[token_id] for token_id in token_ids])
        x -= options.presence_penalty * (counts > 0) + options.frequency_penalty * counts
    if options.max_shortfall < np.inf:
        x[x < x.max() - options.max_shortfall] = -np.inf
    if options.top_p < 1:
        order = np.argsort(-x, kind="stable")
        mass = np.cumsum(np.exp(x[order] - x.max()))
        x[order[1:][mass[:-1] >= options.top_p * mass[-1]]] = -np.inf
    return x


def derived_seed(seed: int, attempt: int) -> int:
    """Attempt 0 has the request's own seed."""
    return seed ^ (attempt << 32)


def gumbel_noise(seed: int, step: int, token_ids: Sequence[int]) -> Floats:
    """Noise such that argmax(x + T * noise) is a sample from softmax(x / T).

    It is a hash of (seed, step, token id), so it is the same in any order, batch or replica.
    """
    bits = _mix(np.fromiter(token_ids, np.uint64) ^ np.uint64(_stream(seed) ^ step << 32))
    uniform = ((bits >> 12) + 0.5) / 2**52
    noise: Floats = -np.log(-np.log(uniform))
    return noise


def noise_given_winner(noise: Floats, logits: Floats, temperature: float, winner: int) -> Floats:
    """Conditions Gumbel noise on `winner` being the arg-max.

    If `winner` is itself a sample from softmax(x / T), the result is plain Gumbel noise again. So
    fusion keeps its distribution, but usually agrees with the token that the upstream server
    sampled, and that server's stream seldom has to be restarted. This is top-down sampling, from
    "A* Sampling" by Maddison, Tarlow and Minka (2014).
    """
    scaled = logits / temperature
    maximum = noise[winner] + np.logaddexp.reduce(scaled)
    perturbed = -np.logaddexp(-(scaled + noise), -maximum)
    perturbed[winner] = maximum
    conditioned: Floats = perturbed - scaled
    return conditioned


@lru_cache(1024)
def _stream(seed: int) -> int:
    return int(_mix(np.array([seed % 2**64], dtype=np.uint64))[0])


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function."""
    bits = bits + 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return bits ^ bits >> np.uint64(31)
