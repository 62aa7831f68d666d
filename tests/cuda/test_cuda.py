"""The checks of `make test-gpu`, on small models: on a GPU if there is one, or else on the CPU."""

import pytest
import torch

from onlevel_bench.gpu.checks import check_engine, check_predictor
from onlevel_bench.gpu.random_models import LLMS, save_llm
from onlevel_llm.engines.transformers.kv_cache import Segment
from onlevel_meter.levels import Language
from onlevel_predictor.checkpoint import SHIPPED
from onlevel_predictor.packed import PackedModernBert

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
NARROW = {
    "num_hidden_layers": 2,
    "hidden_size": 256,
    "intermediate_size": 384,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 1000,
}


def predictor_verdicts(language):
    return [each.passed for each in check_predictor(str(SHIPPED / language), language, DEVICE)]


def engine_verdicts(name, folder):
    path = save_llm(folder, DEVICE, LLMS[name] | NARROW)
    return [each.passed for each in check_engine(path, DEVICE)]


@pytest.mark.parametrize("language", Language)
def test_the_predictor_gives_the_logits_of_plain_transformers(language):
    assert predictor_verdicts(language) == [True, True]


@pytest.mark.parametrize("name", LLMS)
def test_the_engine_gives_the_logits_of_plain_transformers(name, tmp_path):
    assert engine_verdicts(name, tmp_path) == [True, True]


def test_the_check_notices_packed_texts_that_see_each_other(monkeypatch):
    mask = PackedModernBert._mask
    monkeypatch.setattr(PackedModernBert, "_mask", lambda self, seen: mask(self, seen | True))
    assert predictor_verdicts(Language.ENGLISH) == [False, False]


def test_the_check_notices_a_prompt_that_sees_its_future(monkeypatch, tmp_path):
    monkeypatch.setattr(Segment, "mask", lambda *_: None)
    assert engine_verdicts("SmolLM2-1.7B", tmp_path) == [False, False]
