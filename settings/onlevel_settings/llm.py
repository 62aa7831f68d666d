"""What an operator can set for the LLM service."""

import os
from typing import Any, Literal

import psutil
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, SecretStr

QUANTIZED_DTYPES = ("q4_k_m", "q8_0")


def is_gguf(model: str) -> bool:
    return model.lower().endswith(".gguf")


def is_url(model: str) -> bool:
    return model.lower().startswith(("http://", "https://"))


def _default_threads() -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or psutil.cpu_count(logical=False) or 1)


class LlmSettings(BaseModel, extra="forbid"):
    model: str | None = None
    """Serves both languages, in place of the two below. Each of the three is a hub name, a folder,
    a GGUF file, or the base URL of an OpenAI-compatible server."""
    english_model: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    japanese_model: str = "ibm-granite/granite-3.3-2b-instruct"
    remote_model: str | None = None
    """The model's name at that server."""
    remote_api_key: SecretStr | None = None
    """That server's key. onlevel's own `api_key` is never sent to it."""
    remote_timeout_s: PositiveFloat = 60
    """How long that server may stay silent."""
    engine: Literal["auto", "llama_cpp", "transformers", "vllm"] = "auto"
    device: str = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16", "q4_k_m", "q8_0"] = "auto"
    threads: PositiveInt = Field(default_factory=_default_threads)
    """For llama.cpp. Default: OMP_NUM_THREADS, or else the physical cores."""
    max_streams: PositiveInt = 128
    """A reply holds one, and a second while one of its sentences is being reworded."""
    max_context_tokens: PositiveInt | None = None
    """The most that a prompt and its reply may take together. Default: the model's own limit."""
    kv_cache_mib: PositiveInt = 4096
    """The most that open streams may hold. vLLM sizes its own cache."""
    prefix_cache_mib: int | None = None
    """For the KV caches of finished streams. Default: 512 on llama.cpp and 1024 on transformers."""
    tensor_parallel: PositiveInt = 1
    pipeline_parallel: PositiveInt = 1
    gpu_memory_gib: PositiveFloat | None = None
    """Of each GPU, to check that the model fits. Default: that of this machine's GPUs."""
    vllm: dict[str, Any] = {}
    """More of vLLM's engine arguments, by their Python names."""

    @property
    def models(self) -> dict[str, str]:
        if self.engine != "vllm":
            return {"en": self.model or self.english_model, "ja": self.model or self.japanese_model}
        # vLLM takes its GPUs whole, so it runs one model, which must know both languages.
        return dict.fromkeys(("en", "ja"), self.model or self.japanese_model)

    def context_tokens(self, model_limit: int) -> int:
        return min(model_limit, self.max_context_tokens or model_limit)
