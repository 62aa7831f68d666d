"""Whether a model can be split over GPUs as asked, and fits. Only its config is read."""

from dataclasses import dataclass
from itertools import product

import psutil
import torch
from transformers import AutoConfig, AutoModel

from onlevel.errors import FailedPrecondition
from onlevel_runtime.loading import loading
from onlevel_runtime.models import choose_device
from onlevel_settings.llm import LlmSettings

GIB = 1 << 30
# The rest goes to activations, CUDA graphs, the driver and a predictor on the same GPU.
USABLE_SHARE = 0.92
MOST_GPUS_SUGGESTED = 16
SUGGESTIONS = 6


@dataclass(frozen=True)
class ModelShape:
    layers: int
    heads: int
    kv_heads: int
    split_widths: tuple[int, ...]
    """What tensor parallelism divides besides the heads."""
    layer_bytes: float
    embedding_bytes: float
    tied_embeddings: bool
    kv_head_bytes: float
    """One head's keys and values in one layer, for the context that the engine must reserve."""

    def gib_a_gpu(self, tensor: int, pipeline: int) -> float:
        """The GiB of weights and KV cache on the most heavily loaded GPU."""
        # As in vLLM, leftover layers go one to a stage, backwards from the second-to-last stage.
        even, spare = divmod(self.layers, pipeline)
        stages = [even + (pipeline - 1 - spare <= n < pipeline - 1) for n in range(pipeline)]
        kv_bytes = self.kv_head_bytes * max(self.kv_heads // tensor, 1)
        held = [layers * (self.layer_bytes / tensor + kv_bytes) for layers in stages]
        held[0] += self.embedding_bytes / tensor
        if pipeline > 1 or not self.tied_embeddings:
            held[-1] += self.embedding_bytes / tensor
        return max(held) / GIB

    def objection(self, tensor: int, pipeline: int, usable_gib: float | None) -> str | None:
        if self.heads % tensor:
            return f"{tensor} does not divide its {self.heads} attention heads"
        if self.kv_heads % tensor and tensor % self.kv_heads:
            return f"its {self.kv_heads} key-value heads can't be shared evenly by {tensor} GPUs"
        if uneven := [width for width in self.split_widths if width % tensor]:
            return f"{tensor} does not divide its layers' width of {uneven[0]:,}"
        if pipeline > self.layers:
            return f"it has only {self.layers} layers"
        if usable_gib and (needed := self.gib_a_gpu(tensor, pipeline)) > usable_gib:
            return f"it needs {needed:.1f} GiB on a device that has {usable_gib:.1f} GiB to give"
        return None


def check_layout(name: str, settings: LlmSettings) -> None:
    """Raises `FailedPrecondition`, naming the layouts that would work, unless this one does."""
    tensor, pipeline = settings.tensor_parallel, settings.pipeline_parallel
    shape, usable_gib = read_shape(name, settings), _usable_gib(settings)
    if objection := shape.objection(tensor, pipeline, usable_gib):
        advice = "Choose a smaller or quantized model, or more memory."
        if settings.engine == "vllm":
            advice = _alternatives(shape, tensor * pipeline, usable_gib) or advice
        raise FailedPrecondition(
            f"can't run {name} with tensor_parallel={tensor}, pipeline_parallel={pipeline}: "
            f"{objection}. {advice}"
        )


def read_shape(name: str, settings: LlmSettings) -> ModelShape:
    """Reads sizes from the config. Unknown ones get a lower bound, so no model that fits fails."""
    with loading(name, "--model"), torch.device("meta"):
        whole = AutoConfig.from_pretrained(
            name, revision=settings.vllm.get("revision"), trust_remote_code=False
        )
        # Only the language model counts, since vLLM also serves models that have a vision tower.
        config = whole.get_text_config()
        model = AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
    # Where layers differ in shape, as in Gemma 4, the first stands for them all.
    layer = config.per_layer_config[0] if config.is_heterogeneous else config
    layers, heads = config.num_hidden_layers, layer.num_attention_heads
    embedding = model.get_input_embeddings().weight.numel()
    tied = bool(getattr(config, "tie_word_embeddings", False))
    number_bytes = 4 if settings.dtype == "float32" else 2
    weight_bytes = _quantized_bytes(whole, settings) or number_bytes

    kv_heads = getattr(layer, "num_key_value_heads", None) or heads
    kv_width = 2 * (getattr(layer, "head_dim", None) or config.hidden_size // heads)
    if latent_width := getattr(config, "kv_lora_rank", None):
        kv_heads, kv_width = 1, latent_width
    kv_bytes = 1 if settings.vllm.get("kv_cache_dtype", "").startswith("fp8") else number_bytes
    layer_types = getattr(config, "layer_types", None) or ["full_attention"]
    full_share = layer_types.count("full_attention") / len(layer_types)
    context = settings.max_context_tokens or getattr(config, "max_position_embeddings", 0)
    reserved_tokens = context * full_share if settings.engine == "vllm" else 0

    width = getattr(layer, "intermediate_size", None)
    return ModelShape(
        layers=layers,
        heads=heads,
        kv_heads=kv_heads,
        split_widths=(width,) if isinstance(width, int) else (),
        layer_bytes=(model.num_parameters() - embedding) * weight_bytes / layers,
        embedding_bytes=embedding * number_bytes,
        tied_embeddings=tied,
        kv_head_bytes=kv_width * kv_bytes * reserved_tokens,
    )


def _quantized_bytes(config: object, settings: LlmSettings) -> float | None:
    stated = getattr(config, "quantization_config", None) or {}
    method = stated.get("quant_method") or settings.vllm.get("quantization")
    return stated.get("bits", 8 if method == "fp8" else 4) / 8 if method else None


def _usable_gib(settings: LlmSettings) -> float | None:
    """None when the GPUs are elsewhere and their size was not given."""
    device = choose_device(settings.device)
    if settings.gpu_memory_gib:
        gib = settings.gpu_memory_gib
    elif device.type == "cuda":
        gib = torch.cuda.get_device_properties(device).total_memory / GIB
    elif settings.engine != "vllm":
        gib = psutil.virtual_memory().total / GIB
    else:
        return None
    share = min(settings.vllm.get("gpu_memory_utilization") or 1, USABLE_SHARE)
    return float(gib * share + settings.vllm.get("cpu_offload_gb", 0))


def _alternatives(shape: ModelShape, gpus: int, usable_gib: float | None) -> str | None:
    working = [
        (tensor, pipeline)
        for tensor, pipeline in product(range(1, MOST_GPUS_SUGGESTED + 1), repeat=2)
        if tensor * pipeline <= MOST_GPUS_SUGGESTED
        and not shape.objection(tensor, pipeline, usable_gib)
    ]
    # Sort by distance from the requested GPU count, then by fewer GPUs, then by fewer pipeline
    # stages, which gives lower latency.
    working.sort(key=lambda pair: (abs(pair[0] * pair[1] - gpus), pair[0] * pair[1], pair[1]))
    layouts = "; ".join(
        f"tensor_parallel={tensor}, pipeline_parallel={pipeline} "
        f"({shape.gib_a_gpu(tensor, pipeline):.1f} GiB a GPU)"
        for tensor, pipeline in working[:SUGGESTIONS]
    )
    return f"These would work: {layouts}." if working else None
