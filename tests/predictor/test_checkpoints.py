"""Loading and serving checkpoints, above all those that onlevel did not train."""

import asyncio
from copy import deepcopy

import pytest
import torch

from onlevel.errors import FailedPrecondition, InvalidArgument, OnlevelError
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_meter.levels import Language
from onlevel_predictor.checkpoint import SHIPPED
from onlevel_predictor.service import FLOOR

WORDS = [" cats", " dogs", " quasars", "ness", ".", " to", " it", " a"]


def request(prefix="Hello. I like", candidates=WORDS, level="A2", **fields):
    return PredictRequest(
        level=level, predictor="modernbert", prefix=prefix, candidates=candidates, **fields
    )


@torch.inference_mode()
def logits(model, tokenizer, text):
    return model(**tokenizer(text, return_tensors="pt")).logits[0]


@pytest.mark.parametrize("kind", ["modernbert", "bert"])
async def test_scores_follow_the_formula(serve, untrained, saved, tokenizer, kind):
    model = untrained(["c1", "A1", "B2", "A2"], kind)

    def log_p(text):
        return logits(model, tokenizer, text).softmax(0)[[1, 3]].sum().log().item()

    response = await serve(english={"path": saved(model)}).predict(request(level="B1"))
    expected = [min(max(log_p("I like" + word) - log_p("I like"), FLOOR), 0) for word in WORDS]
    assert min(expected) < 0
    assert response.scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("marker_is_a_token", [False, True])
async def test_the_authors_shape_loads_by_settings(
    serve, untrained, saved, tokenizer, marker_is_a_token
):
    model, tokenizer = untrained([f"LABEL_{n}" for n in range(5)]), deepcopy(tokenizer)
    tokenizer.add_tokens(["<|im_end|>"] * marker_is_a_token)
    checkpoint = {
        "path": saved(model, tokenizer),
        "levels": ["N1", "N2", "N3", "N4", "N5"],
        "end_marker": "<|im_end|>",
    }
    asked = request("はい。猫です", ["か", ""], "N4", raw_logits=True)
    response = await serve(japanese=checkpoint).predict(asked)
    texts = ["猫ですか", "猫です<|im_end|>"]
    expected = [logits(model, tokenizer, text)[3].item() for text in texts]
    assert response.scores == pytest.approx(expected, abs=1e-4)


async def test_cache_and_counts(serve, untrained, saved):
    service = serve(english={"path": saved(untrained())})

    async def counts(*arguments, **fields):
        response = await service.predict(request(*arguments, **fields))
        return response.computed_texts, response.cached_texts, response.batch_size

    assert await counts("I like", [" a", " the"]) == (3, 0, 3)
    assert await counts("I like a", [" cat"]) == (1, 1, 1)
    assert await counts("Yes. I like a", [" cat"], "A1") == (0, 2, 0)
    assert await counts("I like a", [" cat"], bypass_cache=True) == (2, 0, 2)


async def test_calls_share_a_batch_and_a_nan_fails_only_its_own(serve, untrained, saved, tokenizer):
    model = untrained()
    [poisoned] = tokenizer.encode(" poison", add_special_tokens=False)
    model.get_input_embeddings().weight.data[poisoned] = torch.nan
    service = serve(english={"path": saved(model)})
    alone = await service.predict(request(bypass_cache=True))
    bad, good = await asyncio.gather(
        service.predict(request(candidates=[" poison"])),
        service.predict(request()),
        return_exceptions=True,
    )
    assert isinstance(bad, OnlevelError)
    assert "not a number" in str(bad)
    assert good.batch_size > good.computed_texts
    assert good.scores == pytest.approx(alone.scores, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        ({"labels": ["LABEL_0", "LABEL_1"]}, {}, "predictor.english.levels"),
        ({"labels": ["N5", "N4"]}, {}, "levels of English"),
        ({}, {"levels": ["A1", "A2"]}, "has 3 classes"),
        ({}, {"levels": ["A1", "A1", "A2"]}, "different levels"),
        ({"onlevel": {"format_version": 2}}, {}, "later release"),
        ({}, {"path": "/no/such/folder"}, "can't load /no/such/folder"),
    ],
)
async def test_an_unusable_checkpoint_is_refused(
    serve, untrained, saved, options, settings, message
):
    service = serve(english={"path": saved(untrained(**options))} | settings)
    with pytest.raises(FailedPrecondition, match=message):
        await service.predict(request())


async def test_an_encoder_without_a_head_is_refused(serve, untrained, saved):
    with pytest.raises(FailedPrecondition, match="no trained classifier"):
        await serve(english={"path": saved(untrained().base_model)}).predict(request())


@pytest.mark.parametrize("fields", [{"level": "A1"}, {"level": "B1", "raw_logits": True}])
async def test_a_level_the_checkpoint_lacks_is_refused(serve, untrained, saved, fields):
    with pytest.raises(InvalidArgument, match="only A2, B2"):
        await serve(english={"path": saved(untrained(["B2", "A2"]))}).predict(request(**fields))


@pytest.mark.parametrize("language", Language)
def test_a_shipped_checkpoint_is_at_most_10_mb(language):
    assert 0 < sum(file.stat().st_size for file in (SHIPPED / language).iterdir()) <= 10_000_000
