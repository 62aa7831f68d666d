import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

from models import CHAT_MODEL
from onlevel_meter.levels import Language
from processes import serving

# Tests run several processes at once, and torch's threads spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Converted test models must not pile up in the user's own cache.
_ASSETS = TemporaryDirectory()
os.environ["HF_ASSETS_CACHE"] = _ASSETS.name

pytest.register_assert_rewrite("llm.remote_contract")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A small random Llama with a real tokenizer and chat template: fast, and it never stops."""
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    folder = tmp_path_factory.mktemp("tiny-model")
    tokenizer = AutoTokenizer.from_pretrained(CHAT_MODEL)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        max_position_embeddings=4096,
        initializer_range=0.2,
    )
    torch.manual_seed(0)
    model = LlamaForCausalLM(config)
    model.lm_head.weight.data[list(tokenizer.added_tokens_decoder)] = 0
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_gguf(tiny_model, tmp_path_factory):
    from ggufs import write_gguf

    return write_gguf(tiny_model, tmp_path_factory.mktemp("gguf") / "tiny.gguf")


@pytest.fixture(scope="session")
def tiny_server(tiny_model):
    with serving("--model", tiny_model) as server:
        yield server


@pytest.fixture(scope="session")
def classifiers(tmp_path_factory):
    """The variables that select a tiny random ModernBERT for each language."""
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    tokenizer, variables = AutoTokenizer.from_pretrained("answerdotai/ModernBERT-base"), {}
    for language in Language:
        torch.manual_seed(0)
        config = AutoConfig.for_model(
            "modernbert",
            hidden_size=32,
            intermediate_size=48,
            num_hidden_layers=1,
            num_attention_heads=2,
            id2label=dict(enumerate(map(str, language.levels))),
        )
        folder = tmp_path_factory.mktemp("classifier")
        AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        variables[f"ONLEVEL_PREDICTOR__{language.name}__PATH"] = str(folder)
    return variables
