"""What runs differently on a GPU gives the CPU's results. Nothing here downloads a model."""

import asyncio
import random

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from onlevel_llm.engines.transformers.engine import start
from onlevel_meter.levels import Language
from onlevel_predictor.checkpoint import load_classifier
from onlevel_predictor.classifier import at_or_below
from onlevel_predictor.encoder import Text
from onlevel_settings.llm import LlmSettings
from onlevel_settings.predictor import PredictorSettings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

SENTENCES = {
    Language.ENGLISH: "We saw a big dog, whose ambiguous demeanour made the children go home.",
    Language.JAPANESE: "きのう友だちと映画を見ましたが、複雑な内容で理解できませんでした。",
}


@pytest.mark.parametrize("language", Language)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-3), ("auto", 0.1)])
def test_replayed_graphs_give_the_cpus_probabilities(language, dtype, tolerance):
    on_cpu = load_classifier(language, PredictorSettings(device="cpu"))
    on_gpu = load_classifier(language, PredictorSettings(device="cuda", dtype=dtype))
    rng, sentence = random.Random(0), SENTENCES[language]
    # Sizes come again, so that each graph is replayed on other texts than it was captured with.
    for size in [1, 7, 256, 1, 50, 7, 256]:
        texts = [Text(sentence[: rng.randrange(len(sentence))]) for _ in range(size)]
        expected, found = (np.concatenate(each.logits(texts)) for each in (on_cpu, on_gpu))
        np.testing.assert_allclose(
            np.exp(at_or_below(found)), np.exp(at_or_below(expected)), atol=tolerance
        )


@pytest.mark.parametrize("kind", ["llama", "qwen2", "qwen3", "granite"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-3), ("auto", 0.1)])
async def test_the_engine_gives_the_logits_of_plain_transformers(kind, dtype, tolerance, tmp_path):
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        kind,
        vocab_size=200,
        hidden_size=256,
        intermediate_size=384,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=64,
        initializer_range=0.05,
    )
    model = AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(tmp_path)
    tokens = torch.randint(200, [300]).tolist()
    expected = model(torch.tensor([tokens])).logits[0].topk(50).values.tolist()
    engine = start(str(tmp_path), LlmSettings(device="cuda", dtype=dtype))

    async def stream(lengths):
        async with engine.open() as context:
            for length in lengths:
                top = await context.next_tokens(tokens[:length])
                assert top.logits == pytest.approx(expected[length - 1], abs=tolerance)

    await asyncio.gather(stream([1, 2, 3, 2, 300]), stream(range(15, 30)), stream([290, 291, 100]))
