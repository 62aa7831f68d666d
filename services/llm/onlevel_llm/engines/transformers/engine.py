"""Runs batches on a transformers model, with a KV cache for each stream."""

from collections.abc import Hashable
from itertools import accumulate
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from onlevel.errors import FailedPrecondition
from onlevel_llm.batched_engine import MAX_TOP_K, BatchedEngine, TopK
from onlevel_llm.chunked_prefill import Chunk, ChunkedPrefill
from onlevel_llm.engines.layout import check_layout
from onlevel_llm.engines.transformers.kv_cache import ATTENTION, KvCache, Segment
from onlevel_llm.hf_tokenizer import HfTokenizer
from onlevel_llm.hub import fetch_weights
from onlevel_llm.local_model import LocalModel
from onlevel_llm.prefix_cache import PrefixCache, longest_prefix
from onlevel_runtime.models import TORCH_THREAD, choose_device, choose_dtype
from onlevel_settings.llm import LlmSettings

DEFAULT_PREFIX_CACHE_MIB = 1024
_PLAIN_LAYERS = {"attention", "full_attention", "sliding_attention"}


def load(name: str, settings: LlmSettings) -> LocalModel:
    check_layout(name, settings)
    tokenizer = HfTokenizer(name)
    fetch_weights(name)
    return LocalModel(start(name, settings), tokenizer)


def start(name: str, settings: LlmSettings) -> BatchedEngine:
    return BatchedEngine(TransformersRunner(name, settings), TORCH_THREAD)


class TransformersRunner(ChunkedPrefill[KvCache]):
    prefill_tokens = 512

    def __init__(self, name: str, settings: LlmSettings) -> None:
        super().__init__()
        device = choose_device(settings.device)
        self._model = AutoModelForCausalLM.from_pretrained(
            name,
            dtype=choose_dtype(settings.dtype, device),
            device_map=device,
            attn_implementation=ATTENTION,
            trust_remote_code=False,
        )
        config = self._model.config.get_text_config()
        unknown = set(getattr(config, "layer_types", None) or []) - _PLAIN_LAYERS
        if unknown or not self._model.is_backend_compatible():
            cause = f"has {', '.join(unknown)} layers" if unknown else "has its own attention"
            raise FailedPrecondition(f"the transformers engine can't run {name}, which {cause}")
        self.context_tokens = settings.context_tokens(_longest_context(config))
        self.vocabulary_size: int = config.vocab_size
        mib = settings.prefix_cache_mib
        self.prefix_cache = PrefixCache[KvCache](DEFAULT_PREFIX_CACHE_MIB if mib is None else mib)
        # This first pass also refuses a model that passes its attention an unknown argument.
        self._forward([Chunk(cache := KvCache(), [0], wants_logits=True)])
        self.kv_cache_tokens = (settings.kv_cache_mib << 20) // cache.bytes_a_token

    def end(self, stream: Hashable) -> None:
        if (cache := self.sequences.pop(stream, None)) and cache.token_ids:
            self.prefix_cache.add(cache)

    def _start(self, token_ids: list[int]) -> KvCache:
        cache, donors = KvCache(), [*self.prefix_cache.entries, *self.sequences.values()]
        donor, length = longest_prefix(donors, token_ids)
        if donor and length:
            cache.copy_from(donor, length)
        return cache

    def _truncate(self, sequence: KvCache, length: int) -> None:
        del sequence.token_ids[length:]

    @torch.inference_mode()
    def _forward(self, chunks: list[Chunk[KvCache]]) -> list[TopK]:
        segments = [Segment(cache, len(cache.token_ids), new) for cache, new, _ in chunks]
        token_ids = [token_id for segment in segments for token_id in segment.token_ids]
        positions = [s.start + offset for s in segments for offset in range(len(s.token_ids))]
        ends = accumulate(len(chunk.token_ids) for chunk in chunks)
        rows = [end - 1 for end, chunk in zip(ends, chunks, strict=True) if chunk.wants_logits]
        device = self._model.device
        logits = self._model(
            input_ids=torch.tensor([token_ids], device=device),
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=torch.tensor(rows, dtype=torch.long, device=device),
            use_cache=False,
            segments=segments,
        ).logits[0]
        best = logits.float().topk(MAX_TOP_K)
        return list(map(TopK, best.indices.tolist(), best.values.tolist()))


def _longest_context(config: Any) -> int:
    """Past its original context, LongRoPE changes the positions of every stream in the batch."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        return int(rope["original_max_position_embeddings"])
    return int(config.max_position_embeddings)
