"""The part of llama.cpp's C API (llama.h) that the engine calls.

The xllamacpp package ships llama.cpp compiled, but its Python API only runs whole completions,
which can't be steered token by token. The structures below follow the pinned release's header.
"""

import ctypes
from collections import deque
from ctypes import POINTER, c_bool, c_char_p, c_float, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

from xllamacpp import xllamacpp as _extension

_LOG_LEVEL_ERROR = 4


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class ModelParams(ctypes.Structure):
    _fields_ = _fields(
        (c_void_p, "devices tensor_buft_overrides"),
        (c_int32, "n_gpu_layers split_mode load_mode lazy_mode main_gpu"),
        (c_void_p, "tensor_split progress_callback progress_callback_user_data kv_overrides"),
        (c_bool, "vocab_only check_tensors use_extra_bufts no_host no_alloc load_mtp"),
    )


class ContextParams(ctypes.Structure):
    _fields_ = _fields(
        (c_int32, "n_ctx n_batch n_ubatch n_seq_max n_rs_seq n_outputs_max n_outputs_max_per_seq"),
        (c_int32, "n_threads n_threads_batch ctx_type rope_scaling_type pooling_type"),
        (c_int32, "attention_type flash_attn_type"),
        (c_float, "rope_freq_base rope_freq_scale yarn_ext_factor yarn_attn_factor"),
        (c_float, "yarn_beta_fast yarn_beta_slow"),
        (c_int32, "yarn_orig_ctx"),
        (c_float, "defrag_thold"),
        (c_void_p, "cb_eval cb_eval_user_data"),
        (c_int32, "type_k type_v"),
        (c_size_t, "moe_cache_size"),
        (c_void_p, "abort_callback abort_callback_data"),
        (c_bool, "embeddings offload_kqv no_perf op_offload swa_full kv_unified"),
        (c_void_p, "samplers n_samplers ctx_other"),
    )


class Batch(ctypes.Structure):
    _fields_ = _fields(
        (c_int32, "n_tokens"),
        (POINTER(c_int32), "token"),
        (c_void_p, "embd"),
        (POINTER(c_int32), "pos n_seq_id"),
        (POINTER(POINTER(c_int32)), "seq_id"),
        (POINTER(c_bool), "logits"),
    )


# Each function's result type, then its argument types.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "ggml_quantize_chunk": (c_size_t, c_int32, c_void_p, c_void_p, *[c_int64] * 3, c_void_p),
    "llama_batch_init": (Batch, c_int32, c_int32, c_int32),
    "llama_context_default_params": (ContextParams,),
    "llama_decode": (c_int32, c_void_p, Batch),
    "llama_free": (None, c_void_p),
    "llama_get_logits_ith": (POINTER(c_float), c_void_p, c_int32),
    "llama_get_memory": (c_void_p, c_void_p),
    "llama_init_from_model": (c_void_p, c_void_p, ContextParams),
    "llama_memory_clear": (None, c_void_p, c_bool),
    "llama_memory_seq_cp": (None, c_void_p, *[c_int32] * 4),
    "llama_memory_seq_pos_min": (c_int32, c_void_p, c_int32),
    "llama_memory_seq_rm": (c_bool, c_void_p, *[c_int32] * 3),
    "llama_model_chat_template": (c_char_p, c_void_p, c_char_p),
    "llama_model_default_params": (ModelParams,),
    "llama_model_free": (None, c_void_p),
    "llama_model_get_vocab": (c_void_p, c_void_p),
    "llama_model_is_hybrid": (c_bool, c_void_p),
    "llama_model_is_recurrent": (c_bool, c_void_p),
    "llama_model_load_from_file": (c_void_p, c_char_p, ModelParams),
    "llama_model_meta_val_str": (c_int32, c_void_p, c_char_p, c_char_p, c_size_t),
    "llama_model_n_ctx_train": (c_int32, c_void_p),
    "llama_model_n_swa": (c_int32, c_void_p),
    "llama_state_get_data": (c_size_t, c_void_p, c_void_p, c_size_t),
    "llama_state_get_size": (c_size_t, c_void_p),
    "llama_state_set_data": (c_size_t, c_void_p, c_void_p, c_size_t),
    "llama_state_seq_get_data": (c_size_t, c_void_p, c_void_p, c_size_t, c_int32),
    "llama_state_seq_get_size": (c_size_t, c_void_p, c_int32),
    "llama_state_seq_set_data": (c_size_t, c_void_p, c_void_p, c_size_t, c_int32),
    "llama_token_to_piece": (c_int32, c_void_p, c_int32, c_char_p, c_int32, c_int32, c_bool),
    "llama_tokenize": (c_int32, c_void_p, c_char_p, c_int32, c_void_p, c_int32, c_bool, c_bool),
    "llama_vocab_bos": (c_int32, c_void_p),
    "llama_vocab_eos": (c_int32, c_void_p),
    "llama_vocab_get_attr": (c_int32, c_void_p, c_int32),
    "llama_vocab_is_eog": (c_bool, c_void_p, c_int32),
    "llama_vocab_n_tokens": (c_int32, c_void_p),
}

llama = ctypes.CDLL(_extension.__file__)
for _name, (_result, *_arguments) in _SIGNATURES.items():
    getattr(llama, _name).restype, getattr(llama, _name).argtypes = _result, _arguments

_errors = deque[str](maxlen=3)


@ctypes.CFUNCTYPE(None, c_int32, c_char_p, c_void_p)  # type: ignore[untyped-decorator]
def _keep_errors(level: int, text: bytes, _: object) -> None:
    """llama.cpp would otherwise print hundreds of lines for each model."""
    if level == _LOG_LEVEL_ERROR:
        _errors.append(text.decode(errors="replace").partition(": ")[2].strip())


llama.llama_log_set(_keep_errors, None)
llama.llama_backend_init()


def metadata(model: int, key: str) -> str:
    """A value from the GGUF file's header, or "" if it has none."""
    value = ctypes.create_string_buffer(256)
    llama.llama_model_meta_val_str(model, key.encode(), value, len(value))
    return value.value.decode(errors="replace")


def last_error() -> str:
    """The cause of the call that has just failed. llama.cpp logs the root cause first."""
    cause = _errors[0] if _errors else "llama.cpp gave no cause"
    _errors.clear()
    return cause
