"""Starts vLLM from onlevel's settings."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from onlevel.errors import FailedPrecondition
from onlevel_llm.batched_engine import MAX_TOP_K, BatchedEngine
from onlevel_llm.engines.layout import USABLE_SHARE, check_layout
from onlevel_llm.hf_tokenizer import HfTokenizer
from onlevel_llm.hub import announce_download
from onlevel_llm.local_model import LocalModel
from onlevel_settings.llm import LlmSettings

# The prefill chunk size, which keeps a long prompt from stalling the streams that are decoding.
PROMPT_PIECE_TOKENS = 512


def engine_arguments(name: str, settings: LlmSettings) -> dict[str, Any]:
    """vLLM's `EngineArgs` for these settings."""
    longest = settings.max_context_tokens or PROMPT_PIECE_TOKENS
    defaults = {
        # Left to itself vLLM takes the whole GPU, which the predictor may share.
        "gpu_memory_utilization": USABLE_SHARE,
        "enable_prefix_caching": True,
        "long_prefill_token_threshold": min(PROMPT_PIECE_TOKENS, longest),
        "disable_log_stats": True,
    }
    fixed = {
        "model": name,
        "dtype": settings.dtype,
        "tensor_parallel_size": settings.tensor_parallel,
        "pipeline_parallel_size": settings.pipeline_parallel,
        "data_parallel_size": 1,
        "max_model_len": settings.max_context_tokens,
        "max_num_seqs": settings.max_streams,
        "max_logprobs": MAX_TOP_K,
        "logprobs_mode": "raw_logits",
        "skip_tokenizer_init": True,
        # Both features decode ahead from vLLM's own samples, but here the orchestrator picks
        # tokens.
        "async_scheduling": False,
        "speculative_config": None,
    }
    if clashes := sorted(fixed.keys() & settings.vllm.keys()):
        raise FailedPrecondition(
            f"llm.vllm: remove {', '.join(clashes)}, which onlevel sets from its own settings"
        )
    return defaults | settings.vllm | fixed


def load(name: str, settings: LlmSettings) -> LocalModel:
    check_layout(name, settings)
    tokenizer = HfTokenizer(name)
    announce_download(name)
    return LocalModel(start(name, settings), tokenizer)


def start(name: str, settings: LlmSettings) -> BatchedEngine:
    arguments = engine_arguments(name, settings)
    os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"  # Otherwise vLLM runs its own step loop.
    os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")  # gRPC can't be forked.
    os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    if arguments.get("distributed_executor_backend") != "ray" and arguments.get("nnodes", 1) == 1:
        _keep_ranks_on_loopback()
    try:
        from onlevel_llm.engines.vllm.sessions import VllmRunner
    except ImportError as error:
        raise FailedPrecondition(
            f"the vllm engine needs `pip install '.[vllm]'` ({error})"
        ) from error
    thread = ThreadPoolExecutor(max_workers=1)
    try:
        runner = thread.submit(VllmRunner, arguments).result()
    except Exception as error:
        raise FailedPrecondition(f"vLLM can't start: {' '.join(str(error).split())}") from error
    return BatchedEngine(runner, thread)


def _keep_ranks_on_loopback() -> None:
    """Gloo, NCCL and vLLM's queues take no key, and would listen on the machine's own address.

    GPU images often set these variables for training across machines, so they are overwritten.
    """
    loopback = socket.if_indextoname(1)
    os.environ.update(
        VLLM_HOST_IP="127.0.0.1", GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback
    )
