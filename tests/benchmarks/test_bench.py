import json
from functools import partial

import pytest

from onlevel_bench.rig import Rig, asked, together
from onlevel_bench.stand_ins import Replay
from onlevel_meter.levels import Level
from onlevel_settings import load_settings
from processes import onlevel


@pytest.fixture(scope="module")
def rig(tiny_model):
    settings = load_settings(llm={"model": tiny_model, "dtype": "float32"})
    return Rig(settings, "float32", None, tokens=8, rounds=2)


def test_bench_gives_a_row_for_each_comparison(tiny_model, classifiers):
    checkpoint = classifiers["ONLEVEL_PREDICTOR__ENGLISH__PATH"]
    options = "--model", tiny_model, "--checkpoint", checkpoint, "--dtype", "float32"
    cases = "paper", "embedded", "turns", "long-reply"
    done = onlevel(
        "bench", *cases, *options, "--tokens", 24, "--rounds", 1, "--json", **classifiers
    )
    report = json.loads(done.stdout)
    rows = report["ratios"]
    assert [row["case"].partition(":")[0] for row in rows] == ["paper", "paper", *cases]
    assert len(report["failures"]) == sum(not row["met"] for row in rows)
    assert done.returncode == bool(report["failures"])


async def test_arms_alternate_and_the_warm_up_does_not_count(rig):
    order = []

    async def arm(name, number):
        order.append(name)
        return number

    results = await rig.interleave({name: partial(arm, name) for name in "ab"})
    assert ("".join(order), results) == ("abbaab", {"a": [1, 2], "b": [1, 2]})


async def test_a_replay_gives_the_same_replies_without_the_model(rig):
    llm = rig.llm()
    replay = Replay(llm, step_s=0.001)
    generate = rig.services(replay).orchestrator.generate
    requests = asked(Level.A1, 3, 0, predictor="lexicon", max_tokens=8)

    async def texts():
        return [[piece.text async for piece in generate(request)] for request in requests]

    recorded = await texts()
    llm.llm = None
    assert await texts() == recorded
    assert [sample.tokens for sample in await together(generate, requests)] == [8, 8, 8]
