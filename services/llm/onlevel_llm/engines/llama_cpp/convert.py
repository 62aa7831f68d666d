"""Converts a Hugging Face model to a quantised GGUF file, once, and keeps it in the hub's cache.

The file holds only the weights. The model's own tokenizer files go on being used.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from filelock import FileLock
from gguf import GGMLQuantizationType as TensorType
from gguf.utility import SafetensorsLocal
from huggingface_hub import cached_assets_path
from tqdm import tqdm

from onlevel_llm.engines.llama_cpp.architectures import ARCHITECTURES, rope_parameters
from onlevel_llm.engines.llama_cpp.library import llama
from onlevel_llm.hub import fetch_weights, read_json
from onlevel_runtime.fingerprints import fingerprint, weights_fingerprint

# Increment this when the conversion's output changes, to invalidate cached GGUF files.
CONVERSION_VERSION = 1
# Smaller models lose too much at 4 bits, so `auto` gives them 8.
MIN_PARAMETERS_FOR_4_BITS = 10**9
_UNIFORM_TYPES = {
    "float32": TensorType.F32,
    "float16": TensorType.F16,
    "bfloat16": TensorType.BF16,
    "q8_0": TensorType.Q8_0,
}
_ROWS_A_CHUNK = 512


def converted(name: str, dtype: str) -> Path:
    config = read_json(name, "config.json")
    if dtype == "auto":
        dtype = "q4_k_m" if _parameters(config) >= MIN_PARAMETERS_FOR_4_BITS else "q8_0"
    folder = cached_assets_path("onlevel", "gguf")
    key = fingerprint([weights_fingerprint(name), CONVERSION_VERSION])
    path = folder / f"{Path(name).name}-{dtype}-{key}.gguf"
    if path.exists():
        return path
    # Replicas that start together convert once, and an interrupted conversion is never used.
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            writer = gguf_writer(config, path.with_suffix(".partial"))
            writer.add_tokenizer_model("none")
            write_weights(writer, config, fetch_weights(name), dtype)
            path.with_suffix(".partial").replace(path)
    return path


def gguf_writer(config: dict[str, Any], path: Path) -> gguf.GGUFWriter:
    """A writer that holds the model's hyperparameters."""
    architecture = ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture.gguf])
    head_size = _head_size(config)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(rope_parameters(config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if architecture.gguf is gguf.MODEL_ARCH.GRANITE:
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])
    return writer


def write_weights(
    writer: gguf.GGUFWriter, config: dict[str, Any], files: list[Path], dtype: str
) -> None:
    """Writes the whole file, with one tensor in memory at a time."""
    architecture, layers = ARCHITECTURES[config["model_type"]], config["num_hidden_layers"]
    names = gguf.get_tensor_name_map(architecture.gguf, layers)
    tensors = {
        names.get_name(name, (".weight", ".bias")) or name: tensor
        for file in files
        for name, tensor in SafetensorsLocal(file).tensors.items()
        if not name.endswith("inv_freq")
    }
    types = {name: _tensor_type(name, t.shape, dtype, layers) for name, t in tensors.items()}
    for name, tensor in tensors.items():
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, types[name])
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), int(np.prod(shape)), types[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, tensor in tqdm(tensors.items(), f"Converting to {dtype}, once", disable=None):
        stored = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
        if architecture.interleaves_rope and re.search(r"attn_[qk]\.", name):
            stored = _interleaved(stored, tensor.shape[0] // _head_size(config), tensor.shape[0])
        writer.write_tensor_data(_quantized(stored, TensorType[tensor.dtype], types[name]))
    writer.close()


def _parameters(config: dict[str, Any]) -> int:
    """An estimate, which needs no weights to be downloaded."""
    hidden = config["hidden_size"]
    layer = hidden * (3 * config["intermediate_size"] + 4 * hidden)
    return int(config["num_hidden_layers"] * layer + config["vocab_size"] * hidden)


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _tensor_type(name: str, shape: tuple[int, ...], dtype: str, layers: int) -> TensorType:
    """Q4_K_M is llama.cpp's mix: 4 bits, but 6 for the tensors whose errors matter most."""
    if len(shape) == 1:
        return TensorType.F32
    wanted = _UNIFORM_TYPES.get(dtype, TensorType.Q4_K)
    if wanted is TensorType.Q4_K:
        layer = int(name.split(".")[1]) if name.startswith("blk.") else -1
        eighth = layers // 8
        is_sensitive_layer = not eighth <= layer < 7 * layers // 8 or (layer - eighth) % 3 == 2
        if layer < 0 or (is_sensitive_layer and re.search("attn_v|ffn_down", name)):
            wanted = TensorType.Q6_K
    # A row must be a whole number of the type's blocks.
    fallbacks = wanted, TensorType.Q8_0, TensorType.F16
    return next(each for each in fallbacks if shape[-1] % gguf.GGML_QUANT_SIZES[each][0] == 0)


def _interleaved(stored: np.ndarray, heads: int, rows: int) -> np.ndarray:
    """Reorders rows for RoPE: transformers pairs a head's two halves, llama.cpp adjacent rows."""
    return stored.reshape(heads, 2, rows // heads // 2, -1).swapaxes(1, 2).reshape(stored.shape)


def _quantized(stored: np.ndarray, source: TensorType, target: TensorType) -> np.ndarray:
    def quantize(chunk: np.ndarray) -> np.ndarray:
        floats = np.ascontiguousarray(gguf.dequantize(chunk, source), np.float32)
        packed = np.empty(gguf.quant_shape_to_byte_shape(floats.shape, target), np.uint8)
        source_address, target_address = floats.ctypes.data, packed.ctypes.data
        llama.ggml_quantize_chunk(target, source_address, target_address, 0, *floats.shape, None)
        return packed

    rows = np.atleast_2d(stored)
    chunks = (rows[at : at + _ROWS_A_CHUNK] for at in range(0, len(rows), _ROWS_A_CHUNK))
    with ThreadPoolExecutor() as threads:
        return np.concatenate(list(threads.map(quantize, chunks)))
