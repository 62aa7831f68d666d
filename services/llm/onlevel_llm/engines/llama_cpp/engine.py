"""Loads a GGUF file, or a Hugging Face model by way of one."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from onlevel.errors import FailedPrecondition
from onlevel_llm.batched_engine import BatchedEngine
from onlevel_llm.engines.llama_cpp.architectures import why_not_convertible
from onlevel_llm.engines.llama_cpp.convert import converted
from onlevel_llm.engines.llama_cpp.library import last_error, llama
from onlevel_llm.engines.llama_cpp.runner import LlamaCppRunner
from onlevel_llm.engines.llama_cpp.tokenizer import GgufTokenizer
from onlevel_llm.hf_tokenizer import HfTokenizer
from onlevel_llm.local_model import LocalModel
from onlevel_settings.llm import LlmSettings, is_gguf

# Mapping the file would keep it in memory beside the copy that llama.cpp repacks for the CPU.
_LOAD_WITHOUT_MMAP = 0
# Both languages' models compute on one thread, so that they don't compete for the cores.
_THREAD = ThreadPoolExecutor(max_workers=1)


def load(name: str, settings: LlmSettings) -> LocalModel:
    if is_gguf(name):
        with _loaded(Path(name), settings) as model:
            own_tokenizer = GgufTokenizer(model)
            return LocalModel(_engine(model, settings), own_tokenizer)
    tokenizer = HfTokenizer(name)
    return LocalModel(start(name, settings), tokenizer)


def start(name: str, settings: LlmSettings) -> BatchedEngine:
    """The engine for a Hugging Face model."""
    if objection := why_not_convertible(name):
        raise FailedPrecondition(f"can't convert {name}: {objection}. Give a GGUF file of it.")
    with _loaded(converted(name, settings.dtype), settings) as model:
        return _engine(model, settings)


def _engine(model: int, settings: LlmSettings) -> BatchedEngine:
    return BatchedEngine(_THREAD.submit(LlamaCppRunner, model, settings).result(), _THREAD)


@contextmanager
def _loaded(path: Path, settings: LlmSettings) -> Iterator[int]:
    """The weights are freed if the model is refused, since each request would load them again."""
    params = llama.llama_model_default_params()
    params.load_mode = _LOAD_WITHOUT_MMAP
    if settings.device == "cpu":
        params.n_gpu_layers = 0
    model: int = llama.llama_model_load_from_file(os.fsencode(path), params)
    if not model:
        raise FailedPrecondition(f"can't load {path}: {last_error()}")
    try:
        if llama.llama_model_is_recurrent(model) or llama.llama_model_is_hybrid(model):
            raise FailedPrecondition(f"can't run {path}: recurrent layers can't take a token back")
        yield model
    except Exception:
        llama.llama_model_free(model)
        raise
