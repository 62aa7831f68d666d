"""What an operator can set for the LLM service."""

from typing import Literal

from pydantic import BaseModel, PositiveInt


class LlmSettings(BaseModel, extra="forbid"):
    model: str | None = None
    """A hub name or folder that serves both languages, in place of the two below."""
    english_model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    japanese_model: str = "Qwen/Qwen2.5-1.5B-Instruct"
    device: str = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    max_streams: PositiveInt = 64
    prefix_cache_mib: int = 1024

    @property
    def models(self) -> dict[str, str]:
        return {"en": self.model or self.english_model, "ja": self.model or self.japanese_model}
