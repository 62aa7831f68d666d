"""The pinned official release, as far as it goes without a GPU: all but its workers."""

import asyncio
import tomllib
import zlib
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest
import torch
from prometheus_client import REGISTRY
from vllm.platforms import current_platform
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
from vllm.v1.executor import Executor
from vllm.v1.kv_cache_interface import AttentionSpec
from vllm.v1.outputs import LogprobsLists, ModelRunnerOutput

import vllm
from llm.qwen72b import save_config
from llm.test_engine_contract import random_tokens, write
from onlevel.errors import FailedPrecondition
from onlevel_cluster.profile import load_profile
from onlevel_llm.batched_engine import MAX_TOP_K
from onlevel_llm.engines.layout import check_layout
from onlevel_llm.engines.vllm.engine import engine_arguments, start
from onlevel_settings.llm import LlmSettings

ROOT = Path(__file__).parents[3]
BLOCK_TOKENS = 16


@pytest.fixture(autouse=True)
def pretend_cuda(monkeypatch):
    monkeypatch.setattr(current_platform, "device_type", "cuda")


@pytest.fixture
def qwen(tmp_path):
    return save_config(tmp_path)


def validate(name, settings):
    return vllm.EngineArgs(**engine_arguments(name, settings)).create_engine_config()


def test_this_is_the_pinned_release():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert f"vllm=={vllm.__version__}" in extras["vllm"]


@pytest.mark.parametrize(("name", "ranks"), [("six-gpu", (4, 1)), ("six-gpu-pipeline", (1, 5))])
def test_a_six_gpu_profile_passes_its_validation_and_fits(qwen, name, ranks):
    settings = load_profile(name, llm={"gpu_memory_gib": 48}).settings.llm
    check_layout(qwen, settings)
    parallel = validate(qwen, settings).parallel_config
    assert (parallel.tensor_parallel_size, parallel.pipeline_parallel_size) == ranks
    assert parallel.use_ray


def test_it_leaves_part_of_the_gpu_to_the_predictor(qwen):
    cache = validate(qwen, LlmSettings()).cache_config
    cache.enable_extensible_kv_cache = True  # As on CUDA, where the default is the whole GPU.
    assert cache.resolved_gpu_memory_utilization == 0.92


def test_five_way_tensor_parallelism_fails_the_same_validation(qwen):
    with pytest.raises(ValueError, match="must be divisible by tensor parallel size"):
        validate(qwen, LlmSettings(tensor_parallel=5))


def test_a_misspelt_argument_is_named(qwen):
    with pytest.raises(FailedPrecondition, match="blok_size"):
        start(qwen, LlmSettings(vllm={"blok_size": 16}))


def fingerprint(token_ids):
    first = zlib.crc32(repr(token_ids).encode()) % 100_000
    return list(range(first, first + MAX_TOP_K))


class PaperWorkers(Executor):
    """Keeps token ids where a GPU keeps keys and values, and answers with their fingerprint."""

    supports_pp = True

    def _init_executor(self):
        self.slots, self.batches = {}, []

    def check_health(self):
        pass

    def collective_rpc(self, method, *_, **__):
        spec = AttentionSpec(
            block_size=BLOCK_TOKENS, num_kv_heads=1, head_size=1, dtype=torch.bfloat16
        )
        return {
            "get_kv_cache_layer_configs": [{"layer": FullAttentionManager.layer_config(spec)}],
            "get_supported_kv_cache_layouts": [["LBNHC"]],
            "determine_available_memory": [33 * spec.page_size_bytes],
        }.get(method, []) * self.parallel_config.world_size

    def execute_model(self, plan, non_block=False):
        rows = {}
        for request in plan.scheduled_new_reqs:
            tokens, (blocks,) = request.prefill_token_ids, request.block_ids
            slots = [(blocks[at // BLOCK_TOKENS], at % BLOCK_TOKENS) for at in range(len(tokens))]
            self.slots.update(list(zip(slots, tokens, strict=True))[request.num_computed_tokens :])
            best = fingerprint([self.slots[slot] for slot in slots])
            rows[request.req_id] = [best[0], *best]
        self.batches.append(list(plan.num_scheduled_tokens.values()))
        table = np.array(list(rows.values()), dtype=np.int32)
        self.output = Future()
        self.output.set_result(
            ModelRunnerOutput(
                req_ids=list(rows),
                sampled_token_ids=[row[:1] for row in rows.values()],
                logprobs=LogprobsLists(table, -table.astype(np.float32), np.ones(len(rows), int)),
            )
        )
        return self.output

    def sample_tokens(self, grammar_output, non_block=False):
        return self.output


@pytest.mark.parametrize("layout", [{"tensor_parallel": 4}, {"pipeline_parallel": 5}])
async def test_its_scheduler_takes_the_tokens_that_we_choose(qwen, layout, monkeypatch, request):
    monkeypatch.setattr("vllm.v1.engine.core.cleanup_dist_env_and_memory", lambda: None)
    extra = {"distributed_executor_backend": PaperWorkers, "block_size": BLOCK_TOKENS}
    engine = start(qwen, LlmSettings(max_context_tokens=256, vllm=extra, **layout))
    request.addfinalizer(engine.runner.vllm.engine_core.shutdown)
    batches = engine.runner.vllm.model_executor.batches

    async def eight_streams(prompt_tokens, steps, rewinds):
        batches.clear()
        prompts = [random_tokens(prompt_tokens + n, prompt_tokens) for n in range(8)]
        streams = [write(engine, prompt, steps, n, rewinds) for n, prompt in enumerate(prompts)]
        for exchanges in await asyncio.wait_for(asyncio.gather(*streams), timeout=60):
            assert [top.token_ids for _, top in exchanges] == [fingerprint(q) for q, _ in exchanges]
        return [batch for batch in batches if batch]

    counted = REGISTRY.get_sample_value("onlevel:iteration_tokens_total_sum")
    assert await eight_streams(10, steps=20, rewinds=0) == [[10] * 8] + [[1] * 8] * 19
    assert REGISTRY.get_sample_value("onlevel:iteration_tokens_total_sum") - counted == 29 * 8
    # Within a block, taking tokens back computes only the one that replaces them.
    assert await eight_streams(9, steps=6, rewinds=0.3) == [[9] * 8] + [[1] * 8] * 5
    # These overflow the cache's 512 tokens.
    assert len((await eight_streams(120, steps=100, rewinds=0.2))[0]) == 4
