"""A large call takes its turn, and lets the others by."""

import asyncio

import pytest

from host.replies import until
from onlevel.calls import generate_request, score_request
from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_orchestrator.service import MAX_LARGE_SCORES
from onlevel_predictor.service import MAX_CANDIDATES, MAX_CHARACTERS, MAX_LEMMAS


def predicting(*candidates, **fields):
    return PredictRequest(level="A1", prefix="I like", candidates=candidates, **fields)


@pytest.mark.parametrize("predictor", ["lexicon", "both"])
async def test_small_calls_pass_the_largest_predict(embedded, predictor):
    texts = [f" {n} cats" * MAX_CHARACTERS for n in range(MAX_CANDIDATES)]
    request = predicting(*(text[:MAX_CHARACTERS] for text in texts), predictor=predictor)
    await embedded.predictor.predict(predicting(" dogs"))
    large = asyncio.create_task(embedded.predictor.predict(request))
    for _ in range(20):
        await asyncio.sleep(0)
        await embedded.predictor.predict(predicting(" dogs", bypass_cache=True))
    assert not large.done()
    large.cancel()


async def test_a_call_in_parts_scores_as_its_candidates_do_alone(embedded):
    candidates = [f" {word}" * 100 for word in ("dogs", "philosophy", "cats", "magma") * 2]
    whole = await embedded.predictor.predict(predicting(*candidates))
    alone = [await embedded.predictor.predict(predicting(each)) for each in candidates]
    assert whole.scores == pytest.approx([each.scores[0] for each in alone], abs=0.05)
    assert len(set(whole.scores)) > 1


async def test_lemmas_have_a_limit(embedded):
    lemmas = [f"w{number}" for number in range(MAX_LEMMAS)]
    assert (await embedded.predictor.predict(predicting(" w", allowed_lemmas=lemmas))).scores
    with pytest.raises(InvalidArgument, match="allowed_lemmas"):
        await embedded.predictor.predict(predicting("", allowed_lemmas=lemmas, taught_lemmas=["a"]))


async def test_a_reply_and_a_small_score_pass_a_full_queue_of_large_scores(serve, expected):
    orchestrator = (await serve()).services.orchestrator
    request = score_request("The volcano erupted. " * 4000, "A1", None, ())
    large = [asyncio.create_task(orchestrator.score(request)) for _ in range(MAX_LARGE_SCORES + 1)]
    await until(large[-1].done)
    assert isinstance(large.pop().exception(), ResourceExhausted)
    await orchestrator.score(score_request("Hello.", "A1", None, ()))
    async for _ in orchestrator.generate(generate_request("Hi", "A1", max_tokens=1)):
        pass
    assert sum(call.done() for call in large) < MAX_LARGE_SCORES / 2
    for call in large:
        call.cancel()
