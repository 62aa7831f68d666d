import asyncio

import pytest
import torch
from gguf import MODEL_ARCH
from transformers import AutoConfig, AutoModelForCausalLM

from onlevel.errors import FailedPrecondition
from onlevel_llm.engines.llama_cpp import engine as llama_cpp
from onlevel_llm.engines.llama_cpp.architectures import ARCHITECTURES as CONVERSIONS
from onlevel_llm.engines.llama_cpp.architectures import Architecture
from onlevel_llm.engines.llama_cpp.convert import gguf_writer, write_weights
from onlevel_llm.engines.transformers import engine as transformers
from onlevel_llm.engines.transformers.kv_cache import attend
from onlevel_llm.hub import fetch_weights, read_json
from onlevel_llm.prefix_cache import longest_prefix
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
    "granite": {
        "attention_multiplier": 0.2,
        "embedding_multiplier": 3.0,
        "residual_multiplier": 0.5,
        "logits_scaling": 2.0,
        "tie_word_embeddings": True,
    },
    "gemma2": {"attn_logit_softcapping": 1.0, "query_pre_attn_scalar": 1, "sliding_window": 20},
    "gpt_oss": {"num_local_experts": 2, "num_experts_per_tok": 1, "sliding_window": 20},
    "gemma3_text": {"sliding_window": 20, "layer_types": ["sliding_attention", "full_attention"]},
}
TOKENS = [(7 * position**2 + position) % 200 for position in range(300)]


def random_model(kind, folder):
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SHAPE, **ARCHITECTURES[kind])
    model = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    for name, weights in model.named_parameters():
        if "bias" in name or "norm" in name:
            weights.data += 0.2 * torch.randn_like(weights)
    model.save_pretrained(folder)
    return model


def tokens_computed():
    return llm_batch_tokens._sum.get()


CONVERTIBLE = ["llama", "qwen2", "qwen3", "granite"]


@pytest.mark.parametrize(
    ("module", "kind"),
    [*((transformers, kind) for kind in ARCHITECTURES), *((llama_cpp, k) for k in CONVERTIBLE)],
)
async def test_logits_are_those_of_plain_transformers(module, kind, tmp_path):
    expected = random_model(kind, tmp_path)(torch.tensor([TOKENS])).logits[0].topk(50)
    engine = module.start(str(tmp_path), LlmSettings(dtype="float32", device="cpu"))

    async def stream(lengths):
        async with engine.open() as context:
            for length in lengths:
                top = await context.next_tokens(TOKENS[:length])
                assert top.token_ids[0] == expected.indices[length - 1, 0]
                assert top.logits == pytest.approx(expected.values[length - 1].tolist(), abs=1e-3)

    await asyncio.gather(stream([1, 2, 3, 2, 300]), stream(range(15, 30)), stream([290, 291, 100]))


async def test_bfloat16_is_close_and_repeats_itself_exactly(tmp_path):
    expected = random_model("qwen2", tmp_path)(torch.tensor([TOKENS[:40]])).logits[0, -1].topk(50)
    engine = transformers.start(str(tmp_path), LlmSettings(dtype="bfloat16"))
    runs = []
    for _ in range(2):
        async with engine.open() as context:
            runs.append((await context.next_tokens(TOKENS[:40])).logits)
    assert runs[0] == runs[1] == pytest.approx(expected.values.tolist(), abs=0.3)


async def test_a_burst_of_one_prompt_leaves_another_in_the_cache(tmp_path):
    random_model("llama", tmp_path)
    engine = transformers.start(str(tmp_path), LlmSettings(prefix_cache_mib=1, dtype="float32"))
    rare = TOKENS[::-1]
    for token_ids in [rare, *([*TOKENS, last] for last in range(20))]:
        async with engine.open() as context:
            await context.next_tokens(token_ids)
    await asyncio.wrap_future(engine.batcher.thread.submit(lambda: None))
    assert longest_prefix(engine.runner.prefix_cache.entries, rare)[1] == len(rare)


@pytest.mark.parametrize(("cache_mib", "computed"), [(1, 10), (0, 210)])
@pytest.mark.parametrize("module", [transformers, llama_cpp])
async def test_the_next_turn_reuses_the_last_ones_cache(module, tmp_path, cache_mib, computed):
    random_model("llama", tmp_path)
    engine = module.start(str(tmp_path), LlmSettings(prefix_cache_mib=cache_mib))
    for length in (200, 210):
        before = tokens_computed()
        async with engine.open() as context:
            await context.next_tokens(TOKENS[:length])
    assert tokens_computed() - before == computed


def test_a_model_that_conversion_would_change_is_refused(tmp_path):
    random_model("mistral", tmp_path)
    with pytest.raises(FailedPrecondition, match="sliding window"):
        llama_cpp.start(str(tmp_path), LlmSettings())


def test_an_unknown_argument_to_attention_is_refused():
    with pytest.raises(FailedPrecondition, match="position_bias"):
        attend(None, None, None, None, segments=[], position_bias=torch.ones(1))


def test_longrope_is_kept_to_the_context_where_streams_do_not_affect_each_other(tmp_path):
    factors = {"short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    config = AutoConfig.for_model(
        "phi3",
        **SHAPE,
        pad_token_id=0,
        max_position_embeddings=256,
        original_max_position_embeddings=64,
        rope_parameters={"rope_type": "longrope", "rope_theta": 10_000, **factors},
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    assert transformers.start(str(tmp_path), LlmSettings()).context_tokens == 64


async def test_a_layer_that_scales_its_weights_is_run_as_it_is(tmp_path, monkeypatch):
    """Quantised layers are subclasses of Linear whose `weight` is not what they multiply by."""

    class Scaled(torch.nn.Linear):
        def forward(self, hidden):
            return 3 * super().forward(hidden)

    model = random_model("llama", tmp_path)
    model.model.layers[0].mlp.up_proj.__class__ = Scaled
    expected = model(torch.tensor([TOKENS[:9]])).logits[0, -1].topk(50).values.tolist()
    model.set_attn_implementation(transformers.ATTENTION)
    monkeypatch.setattr(AutoModelForCausalLM, "from_pretrained", lambda *_, **__: model)
    async with transformers.start(str(tmp_path), LlmSettings()).open() as context:
        assert (await context.next_tokens(TOKENS[:9])).logits == pytest.approx(expected, abs=1e-3)


async def test_a_sliding_window_gguf_recomputes_what_its_saved_cache_lacks(tmp_path, monkeypatch):
    random_model("gemma3_text", tmp_path)
    config = read_json(str(tmp_path), "config.json") | {"rope_parameters": None}
    monkeypatch.setitem(CONVERSIONS, "gemma3_text", Architecture(MODEL_ARCH.GEMMA3, False))
    writer = gguf_writer(config, tmp_path / "model.gguf")
    writer.add_tokenizer_model("none")
    writer.add_sliding_window(20)
    write_weights(writer, config, fetch_weights(str(tmp_path)), "float32")

    async def last_logits(*lengths):
        settings = LlmSettings(dtype="float32")
        with llama_cpp._loaded(tmp_path / "model.gguf", settings) as model:
            engine = llama_cpp._engine(model, settings)
        for length in lengths:
            async with engine.open() as context:
                top = await context.next_tokens(TOKENS[:length])
        return top.logits

    assert await last_logits(300, 50) == pytest.approx(await last_logits(50), abs=1e-3)
