from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlevel_meter.levels import Level
from onlevel_orchestrator.fusion import Fusion, PaperFusion
from onlevel_orchestrator.options import Options, Preset
from onlevel_orchestrator.sampling import filtered_logits, gumbel_noise, noise_given_winner
from onlevel_runtime.scores import HARD_WORD

IDS = list(range(100, 150))
seeds = st.integers(0, 2**32)


async def choose(x, a, options):
    """The winner, and every candidate that was scored."""
    scored = []

    async def score(indices):
        scored.extend(indices)
        return a[indices] / HARD_WORD

    ids = IDS[: len(x)]
    logits = filtered_logits(ids, x, [], options)
    fusion = PaperFusion if options.preset is Preset.PAPER else Fusion
    winner = await fusion(logits, gumbel_noise(options.seed, 0, ids), options, score).choose()
    return winner, scored


def softmax(values):
    return np.exp(values) / np.exp(values).sum()


def nucleus(x, top_p):
    """For logits that are sorted best first."""
    return np.cumsum(softmax(x)) - softmax(x) < top_p


@given(seeds, st.floats(0, 0.99), st.floats(0, 2), st.sampled_from([1, 0.9, 0.3]))
async def test_lazy_scoring_picks_what_scoring_all_would(seed, weight, temperature, top_p):
    random = np.random.default_rng(seed)
    x = -np.sort(random.normal(0, 3, 50))
    a = -2.5 * random.random(50) * (random.random(50) < random.random())
    options = Options(
        Level.A1, fusion_lambda=weight, temperature=temperature, top_p=top_p, seed=seed
    )
    totals = (weight * a + (1 - weight) * x) / (1 - weight) + temperature * gumbel_noise(
        seed, 0, IDS
    )
    kept = nucleus(x, top_p) | (top_p == 1)

    winner, scored = await choose(x, a, options)

    assert winner == np.where(kept, totals, -np.inf).argmax()
    assert len(scored) == len(set(scored))
    assert kept[scored].all()


@given(seeds, st.sampled_from([0.25, 0.8, 1]))
async def test_the_paper_preset_is_the_printed_formula_over_the_nucleus(seed, weight):
    random = np.random.default_rng(seed)
    x, a = -np.sort(random.normal(0, 1, 50)), random.normal(0, 3, 50)
    options = Options(Level.A1, preset=Preset.PAPER, fusion_lambda=weight, top_p=0.7, seed=seed)
    totals = (weight * a + (1 - weight) * x) / options.temperature + gumbel_noise(seed, 0, IDS)

    winner, scored = await choose(x, a, options)

    assert winner == np.where(nucleus(x, 0.7), totals, -np.inf).argmax()
    assert sorted(scored) == np.flatnonzero(nucleus(x, 0.7)).tolist()


async def test_winners_are_distributed_as_the_softmax_of_the_fused_logits():
    x, a, draws = np.array([2.0, 1.5, 1.0, 0.0]), np.array([-0.4, 0, -0.1, 0]), 4000
    wins = Counter([(await choose(x, a, Options(Level.A1, seed=n)))[0] for n in range(draws)])
    expected = softmax((0.8 * a + 0.2 * x) / (0.2 * Options.temperature))
    assert [wins[index] / draws for index in range(4)] == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize(
    ("options", "scores_needed"), [({}, 1), ({"fusion_lambda": 0}, 0), ({"top_p": 0.01}, 0)]
)
async def test_only_what_can_change_the_winner_is_scored(options, scores_needed):
    _, scored = await choose(-np.arange(50.0), np.zeros(50), Options(Level.A1, **options))
    assert len(scored) == scores_needed


@given(st.integers(-(2**63), 2**63 - 1), st.integers(0, 8192), st.permutations(IDS))
def test_noise_belongs_to_the_token_not_to_its_place(seed, step, shuffled):
    noise = dict(zip(IDS, gumbel_noise(seed, step, IDS), strict=True))
    assert gumbel_noise(seed, step, shuffled).tolist() == [noise[n] for n in shuffled]
    assert not np.isin(gumbel_noise(seed, step + 1, IDS), list(noise.values())).any()


def test_penalties_count_the_replys_tokens():
    options = Options(Level.A1, presence_penalty=1, frequency_penalty=0.25)
    assert filtered_logits([7, 8, 9], [0, 0, 0], [7, 8, 7], options).tolist() == [-1.5, -1.25, 0]


def test_following_another_servers_sample_leaves_the_fused_distribution_as_it_is():
    logits, penalties, temperature = np.array([0, -0.5, -1, -2.0]), np.array([1.5, 0, 0.4, 0]), 0.6
    server, token_ids, draws = np.random.default_rng(0), [5, 6, 7, 8], 8000
    counts = np.zeros(4)
    for seed in range(draws):
        sampled = int(np.argmax(logits / temperature + server.gumbel(size=4)))
        noise = noise_given_winner(gumbel_noise(seed, 0, token_ids), logits, temperature, sampled)
        assert np.argmax(logits + temperature * noise) == sampled
        counts[np.argmax(logits - penalties + temperature * noise)] += 1
    fused = np.exp((logits - penalties) / temperature)
    assert counts / draws == pytest.approx(fused / fused.sum(), abs=0.02)
