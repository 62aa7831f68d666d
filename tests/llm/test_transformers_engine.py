import asyncio

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from onlevel_llm.transformers_engine import TransformersEngine
from onlevel_runtime.metrics import llm_batch_tokens
from onlevel_settings.llm import LlmSettings

SHAPE = {
    "vocab_size": 200,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.3,
}
ARCHITECTURES = {
    "llama": {},
    "qwen2": {},
    "mistral": {"sliding_window": 20},
    "qwen3": {},
    "granitemoehybrid": {
        "layer_types": ["attention"] * 2,
        "num_local_experts": 0,
        "mamba_n_heads": 4,
        "position_embedding_type": "rope",
    },
    "gemma3_text": {"sliding_window": 20, "layer_types": ["sliding_attention", "full_attention"]},
}
TOKENS = [(7 * position**2 + position) % 200 for position in range(300)]


def random_model(kind, folder):
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SHAPE, **ARCHITECTURES[kind])
    model = AutoModelForCausalLM.from_config(config).eval()
    for name, weights in model.named_parameters():
        if "bias" in name or "norm" in name:
            weights.data += 0.2 * torch.randn_like(weights)
    model.save_pretrained(folder)
    return model


def tokens_computed():
    return llm_batch_tokens._sum.get()


@pytest.mark.parametrize("kind", ARCHITECTURES)
async def test_logits_are_those_of_plain_transformers(kind, tmp_path):
    expected = random_model(kind, tmp_path)(torch.tensor([TOKENS])).logits[0].topk(50)
    engine = TransformersEngine(str(tmp_path), LlmSettings(dtype="float32", device="cpu"))

    async def stream(lengths):
        async with engine.open() as context:
            for length in lengths:
                top = await context.next_tokens(TOKENS[:length])
                assert top.token_ids[0] == expected.indices[length - 1, 0]
                assert top.logits == pytest.approx(expected.values[length - 1].tolist(), abs=1e-3)

    await asyncio.gather(stream([1, 2, 3, 2, 300]), stream(range(15, 30)), stream([290, 291, 100]))


async def test_bfloat16_is_close_and_repeats_itself_exactly(tmp_path):
    expected = random_model("qwen2", tmp_path)(torch.tensor([TOKENS[:40]])).logits[0, -1].topk(50)
    engine = TransformersEngine(str(tmp_path), LlmSettings(dtype="bfloat16"))
    runs = []
    for _ in range(2):
        async with engine.open() as context:
            runs.append((await context.next_tokens(TOKENS[:40])).logits)
    assert runs[0] == runs[1] == pytest.approx(expected.values.tolist(), abs=0.3)


async def test_a_burst_of_one_prompt_leaves_another_in_the_cache(tmp_path):
    random_model("llama", tmp_path)
    engine = TransformersEngine(str(tmp_path), LlmSettings(prefix_cache_mib=1, dtype="float32"))
    rare = TOKENS[::-1]
    for token_ids in [rare, *([*TOKENS, last] for last in range(20))]:
        async with engine.open() as context:
            await context.next_tokens(token_ids)
    assert engine.longest_prefix(rare)[1] == len(rare)


@pytest.mark.parametrize(("cache_mib", "computed"), [(1, 10), (0, 210)])
async def test_the_next_turn_reuses_the_last_ones_cache(tmp_path, cache_mib, computed):
    random_model("llama", tmp_path)
    engine = TransformersEngine(str(tmp_path), LlmSettings(prefix_cache_mib=cache_mib))
    for length in (200, 210):
        before = tokens_computed()
        async with engine.open() as context:
            await context.next_tokens(TOKENS[:length])
    assert tokens_computed() - before == computed
