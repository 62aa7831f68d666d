"""What an operator can set for the LLM service."""

from typing import Any, Literal

from pydantic import BaseModel, PositiveFloat, PositiveInt


class LlmSettings(BaseModel, extra="forbid"):
    model: str | None = None
    """A hub name or folder that serves both languages, in place of the two below."""
    english_model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    japanese_model: str = "Qwen/Qwen2.5-1.5B-Instruct"
    engine: Literal["transformers", "vllm"] = "transformers"
    device: str = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    max_streams: PositiveInt = 64
    max_context_tokens: PositiveInt | None = None
    """The most that a prompt and its reply may take together. Default: the model's own limit."""
    prefix_cache_mib: int = 1024
    tensor_parallel: PositiveInt = 1
    pipeline_parallel: PositiveInt = 1
    gpu_memory_gib: PositiveFloat | None = None
    """Of each GPU, to check that the model fits. Default: that of this machine's GPUs."""
    vllm: dict[str, Any] = {}
    """More of vLLM's engine arguments, by their Python names."""

    @property
    def models(self) -> dict[str, str]:
        # vLLM takes its GPUs whole, so it runs one model, which must know both languages.
        english = self.japanese_model if self.engine == "vllm" else self.english_model
        return {"en": self.model or english, "ja": self.model or self.japanese_model}
