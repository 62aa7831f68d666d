"""Chooses the engine for a model, and loads it."""

from ctypes.util import find_library
from importlib import import_module

from onlevel.errors import FailedPrecondition
from onlevel_llm.model import Model
from onlevel_runtime.fingerprints import fingerprint, weights_fingerprint
from onlevel_runtime.loading import loading
from onlevel_settings.llm import QUANTIZED_DTYPES, LlmSettings, is_gguf, is_url


def load_model(name: str, settings: LlmSettings) -> Model:
    with loading(name, "--model"):
        engine = choose_engine(name, settings)
        # Only the chosen engine is imported, since torch alone takes seconds and 300 MB.
        model: Model = import_module(f"onlevel_llm.engines.{engine}.engine").load(name, settings)
    parts = [weights_fingerprint(name), engine, settings.dtype, settings.vllm]
    model.fingerprint = fingerprint([*parts, settings.remote_model])
    return model


def check_model(name: str, settings: LlmSettings) -> None:
    """Refuses a model that can't fit, without loading it. A cluster asks this before it starts."""
    with loading(name, "--model"):
        engine = choose_engine(name, settings)
    if engine in ("transformers", "vllm"):
        from onlevel_llm.engines.layout import check_layout

        check_layout(name, settings)


def choose_engine(name: str, settings: LlmSettings) -> str:
    """The name of a folder in `engines`."""
    if settings.engine != "vllm" and settings.tensor_parallel * settings.pipeline_parallel > 1:
        raise FailedPrecondition('llm: tensor_parallel and pipeline_parallel need engine = "vllm"')
    if settings.dtype in QUANTIZED_DTYPES and settings.engine not in ("auto", "llama_cpp"):
        raise FailedPrecondition(f'llm: the dtype {settings.dtype} needs engine = "llama_cpp"')
    if is_url(name):
        return "openai"
    if settings.engine != "auto":
        return settings.engine
    if is_gguf(name) or settings.dtype in QUANTIZED_DTYPES:
        return "llama_cpp"
    without_cuda = settings.device == "cpu" or (
        settings.device == "auto" and not find_library("cuda")
    )
    if settings.dtype == "auto" and without_cuda and _is_convertible(name):
        return "llama_cpp"
    return "transformers"


def _is_convertible(name: str) -> bool:
    from onlevel_llm.engines.llama_cpp.architectures import why_not_convertible

    return not why_not_convertible(name)
