"""What is particular to the quantised engine. test_engine_contract.py checks its arithmetic."""

import json
import re

import pytest

from models import CHAT_MODEL
from onlevel.calls import generate_request
from onlevel_host.assembly import Services
from onlevel_llm.engines.llama_cpp.library import llama
from onlevel_llm.loading import choose_engine
from onlevel_settings import load_settings
from onlevel_settings.llm import LlmSettings
from processes import onlevel


def test_the_c_structures_match_the_installed_library():
    """Known defaults, up to the last fields, only read back if every offset is right."""
    model, context = llama.llama_model_default_params(), llama.llama_context_default_params()
    assert (model.n_gpu_layers, model.load_mode) == (-1, -1)
    assert (model.vocab_only, model.use_extra_bufts, model.no_host) == (False, True, False)
    assert (context.n_ctx, context.n_batch, context.n_threads) == (512, 2048, 4)
    assert (context.defrag_thold, context.type_k, context.type_v) == (-1, 1, 1)
    assert (context.embeddings, context.swa_full, context.kv_unified) == (False, True, False)


@pytest.mark.parametrize(
    ("model", "settings", "engine"),
    [
        (CHAT_MODEL, {"device": "cpu"}, "llama_cpp"),
        (CHAT_MODEL, {"device": "cuda"}, "transformers"),
        (CHAT_MODEL, {"dtype": "float32"}, "transformers"),
        (CHAT_MODEL, {"dtype": "q4_k_m"}, "llama_cpp"),
        ("model.GGUF", {"dtype": "float32"}, "llama_cpp"),
        ("http://127.0.0.1:1/v1", {"engine": "vllm"}, "openai"),
    ],
)
def test_the_engine_follows_from_the_model_and_settings(model, settings, engine):
    assert choose_engine(model, LlmSettings(**settings)) == engine


async def test_a_quantised_hub_model_answers_and_repeats_itself_on_an_idle_server():
    orchestrator = Services(load_settings(llm={"model": CHAT_MODEL, "device": "cpu"})).orchestrator

    async def ask(question):
        request = generate_request(question, "A1", seed=1, max_tokens=40)
        return [piece async for piece in orchestrator.generate(request)][-1].reply.text

    first = await ask("What is the capital of France?")
    assert "Paris" in first
    other = await ask("Why does it rain?")
    assert await ask("What is the capital of France?") == first
    assert await ask("Why does it rain?") == other


@pytest.mark.parametrize("kind", ["file", "folder"])
def test_a_quantised_model_loads_no_torch(kind, tiny_gguf, tiny_model):
    model = tiny_gguf if kind == "file" else tiny_model
    flags = "--level", "A1", "--model", model, "--predictor", "lexicon", "--max-tokens", 3, "--json"
    done = onlevel("chat", "Hi", *flags, PYTHONPROFILEIMPORTTIME="1", ONLEVEL_LLM__DEVICE="cpu")
    assert json.loads(done.stdout)["completion_tokens"] == 3
    packages = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "xllamacpp" in packages
    assert "torch" not in packages


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"not a model", "invalid magic")]
)
def test_a_bad_file_is_named_with_its_cause(content, cause, tmp_path):
    path = tmp_path / "model.gguf"
    if content:
        path.write_bytes(content)
    done = onlevel("chat", "Hi", "--level", "A1", "--model", path)
    assert (done.returncode, str(path) in done.stderr) == (1, True)
    assert cause in done.stderr
