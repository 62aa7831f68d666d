"""Which Hugging Face models can be converted to GGUF without changing what they compute."""

from typing import Any, NamedTuple

from gguf import MODEL_ARCH

from onlevel_llm.hub import read_json, safetensors_files


class Architecture(NamedTuple):
    gguf: MODEL_ARCH
    interleaves_rope: bool
    """Whether llama.cpp expects the rows of the query and key weights in another order."""


ARCHITECTURES = {
    "granite": Architecture(MODEL_ARCH.GRANITE, interleaves_rope=True),
    "llama": Architecture(MODEL_ARCH.LLAMA, interleaves_rope=True),
    "mistral": Architecture(MODEL_ARCH.LLAMA, interleaves_rope=True),
    "qwen2": Architecture(MODEL_ARCH.QWEN2, interleaves_rope=False),
    "qwen3": Architecture(MODEL_ARCH.QWEN3, interleaves_rope=False),
}


def rope_parameters(config: dict[str, Any]) -> dict[str, Any]:
    """transformers 4 and 5 store these under different keys."""
    stated = config.get("rope_parameters") or config.get("rope_scaling") or {}
    defaults = {"rope_theta": config.get("rope_theta", 10_000), "rope_type": stated.get("type")}
    return defaults | stated


def why_not_convertible(name: str) -> str | None:
    config = read_json(name, "config.json")
    objections = {
        f"its architecture is not one of {', '.join(ARCHITECTURES)}": (
            config.get("model_type") not in ARCHITECTURES
        ),
        "it is already quantised": config.get("quantization_config"),
        "it scales its rotary embeddings": rope_parameters(config)["rope_type"]
        not in (None, "default"),
        "it has a sliding window": config.get("sliding_window")
        and config.get("use_sliding_window", True),
        "its activation is not SiLU": config.get("hidden_act", "silu") != "silu",
        "its weights are not safetensors": not safetensors_files(name),
    }
    return next((objection for objection, holds in objections.items() if holds), None)
