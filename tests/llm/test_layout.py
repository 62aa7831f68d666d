import re
import sys

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from transformers import AutoConfig

from llm.qwen72b import save_config
from onlevel.errors import FailedPrecondition
from onlevel_llm.engines.layout import check_layout, read_shape
from onlevel_llm.engines.vllm.engine import engine_arguments
from onlevel_llm.loading import load_model
from onlevel_settings.llm import LlmSettings


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    """A folder with a config and nothing else, so nothing here can have read weights."""
    return save_config(tmp_path_factory.mktemp("qwen"))


def layout(tensor=1, pipeline=1, gib=48, **more):
    return LlmSettings(
        engine="vllm",
        tensor_parallel=tensor,
        pipeline_parallel=pipeline,
        gpu_memory_gib=gib,
        **more,
    )


def refusal(name, settings):
    try:
        check_layout(name, settings)
    except FailedPrecondition as error:
        return str(error)
    return None


def suggested(message):
    pairs = re.findall(r"tensor_parallel=(\d+), pipeline_parallel=(\d+) \(", message)
    return [(int(tensor), int(pipeline)) for tensor, pipeline in pairs]


def test_weights_a_gpu(qwen):
    shape = read_shape(qwen, layout(max_context_tokens=1))
    assert shape.gib_a_gpu(1, 1) * 2**30 / 2 == pytest.approx(72.7e9, rel=0.001)
    assert shape.gib_a_gpu(4, 1) == pytest.approx(33.9, abs=0.05)
    assert shape.gib_a_gpu(1, 5) == pytest.approx(28.5, abs=0.05)


def test_five_way_tensor_parallelism_is_refused_with_both_real_answers(qwen):
    with pytest.raises(FailedPrecondition, match="5 does not divide its 64 attention") as caught:
        load_model(qwen, layout(5))
    assert suggested(str(caught.value))[:2] == [(1, 5), (4, 1)]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (layout(2), "needs 72.7 GiB on a device that has 44.2"),
        (layout(4, dtype="float32"), "needs 72.7 GiB"),
        (layout(4, vllm={"gpu_memory_utilization": 0.5}), "has 24.0 GiB"),
        (layout(4, max_context_tokens=200_000), "needs 49.1 GiB"),
        (layout(1, 81), "only 80 layers"),
        (layout(4, gib=4), "Choose a smaller or quantized model"),
        (LlmSettings(gpu_memory_gib=80), "needs 135.4 GiB"),
    ],
)
def test_refusals_name_their_cause(qwen, settings, cause):
    assert cause in refusal(qwen, settings)


@hypothesis_settings(max_examples=6)
@given(st.integers(1, 9), st.integers(1, 6), st.sampled_from([24, 48, 80]))
def test_every_suggested_layout_is_accepted(qwen, tensor, pipeline, gib):
    shape = read_shape(qwen, layout())
    if message := refusal(qwen, layout(tensor, pipeline, gib)):
        assert suggested(message)
        assert all(shape.gib_a_gpu(*pair) < gib for pair in suggested(message))
        assert refusal(qwen, layout(*suggested(message)[-1], gib)) is None
    else:
        assert 64 % tensor == 0
        assert tensor * pipeline * gib > 135


def test_key_value_heads_must_divide_too(tmp_path):
    from transformers import LlamaConfig

    config = LlamaConfig(hidden_size=768, num_attention_heads=12, num_key_value_heads=4)
    config.save_pretrained(tmp_path)
    assert "4 key-value heads" in refusal(str(tmp_path), layout(3))


def test_a_quantized_model_fits_where_the_plain_one_does_not(tmp_path):
    awq = save_config(tmp_path, quantization_config={"quant_method": "awq", "bits": 4})
    assert refusal(awq, layout(2)) is None


def test_a_missing_model_is_named(tmp_path):
    assert f"can't load {tmp_path}" in refusal(str(tmp_path), layout())


def test_one_model_serves_both_languages_on_vllm():
    assert len(set(layout().models.values())) == 1


def test_extra_arguments_reach_vllm_but_cannot_contradict_the_settings():
    assert engine_arguments("m", layout(vllm={"block_size": 64}))["block_size"] == 64
    with pytest.raises(FailedPrecondition, match="remove tensor_parallel_size"):
        engine_arguments("m", layout(vllm={"tensor_parallel_size": 5}))


def test_says_how_to_install_vllm(tiny_model, monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", None)
    monkeypatch.setattr("os.environ", {})
    with pytest.raises(FailedPrecondition, match=re.escape(".[vllm]")):
        load_model(tiny_model, layout())


def test_parallelism_needs_vllm():
    with pytest.raises(FailedPrecondition, match='need engine = "vllm"'):
        load_model("any", LlmSettings(tensor_parallel=4))


@pytest.mark.parametrize("kind", ["gemma4", "gemma4_text", "mistral3", "qwen2_5_vl", "qwen3_vl"])
def test_the_size_of_a_multimodal_model_is_read(kind, tmp_path):
    AutoConfig.for_model(kind).save_pretrained(tmp_path)
    shape = read_shape(str(tmp_path), layout())
    assert 1 < shape.gib_a_gpu(1, 1) < 200
