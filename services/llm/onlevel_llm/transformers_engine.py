"""Continuous batching on transformers and torch: CPU, CUDA or Apple."""

from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import accumulate, pairwise

import torch
from transformers import AutoModelForCausalLM

from onlevel_llm.engine import MAX_TOP_K, TopK
from onlevel_llm.fused_layers import fuse_layers
from onlevel_llm.kv_cache import ATTENTION, KvCache, Segment
from onlevel_runtime import metrics
from onlevel_runtime.batching import Batcher
from onlevel_runtime.models import TORCH_THREAD, choose_device, choose_dtype, on_torch_thread
from onlevel_runtime.prefixes import shared_length
from onlevel_settings.llm import LlmSettings

# A long prompt enters in pieces, so that it never stalls the replies in progress for long.
PROMPT_PIECE_TOKENS = 256
BATCH_TOKENS = 512
# Prompts that share this many first tokens are of one kind, such as the tutor's at one level.
OPENING_TOKENS = 32


class TransformersEngine:
    failure: str | None = None

    def __init__(self, name: str, settings: LlmSettings) -> None:
        device = choose_device(settings.device)
        self._model = AutoModelForCausalLM.from_pretrained(
            name,
            dtype=choose_dtype(settings.dtype, device),
            device_map=device,
            attn_implementation=ATTENTION,
            trust_remote_code=False,
        )
        config = self._model.config.get_text_config()
        layer_types = set(getattr(config, "layer_types", None) or [])
        plain_attention = layer_types <= {"attention", "full_attention", "sliding_attention"}
        if not (plain_attention and self._model.is_backend_compatible()):
            raise ValueError("the transformers engine runs plain attention layers only")
        longest: int = config.max_position_embeddings
        self.context_tokens = min(longest, settings.max_context_tokens or longest)
        self.vocabulary_size: int = config.vocab_size
        fuse_layers(self._model)
        self.batcher = Batcher(self._forward, BATCH_TOKENS, TORCH_THREAD)
        self._finished: deque[KvCache] = deque()
        self._finished_bytes = settings.prefix_cache_mib << 20

    @asynccontextmanager
    async def open(self) -> AsyncIterator["_Context"]:
        context = _Context(self)
        try:
            yield context
        finally:
            self.batcher.stop_expecting(context)
            self._keep_for_reuse(context.cache)

    def longest_prefix(self, token_ids: list[int]) -> tuple[KvCache | None, int]:
        """The finished stream that shares most with `token_ids`, such as the last turn's."""
        shares = ((cache, shared_length(cache.token_ids, token_ids)) for cache in self._finished)
        return max(shares, key=lambda share: share[1], default=(None, 0))

    def _keep_for_reuse(self, cache: KvCache) -> None:
        if cache.token_ids:
            self._finished.appendleft(cache)
        while sum(kept.nbytes for kept in self._finished) > self._finished_bytes:
            # The oldest goes, but a burst of one kind of prompt must not evict every other kind.
            openings = Counter(map(_opening, self._finished))
            spare = (kept for kept in reversed(self._finished) if openings[_opening(kept)] > 1)
            self._finished.remove(next(spare, self._finished[-1]))

    @torch.inference_mode()
    def _forward(self, segments: list[Segment]) -> list[tuple[list[int], list[float]]]:
        token_ids = [token_id for segment in segments for token_id in segment.token_ids]
        positions = [s.start + offset for s in segments for offset in range(len(s.token_ids))]
        lasts = [end - 1 for end in accumulate(len(segment.token_ids) for segment in segments)]
        metrics.llm_batch_tokens.observe(len(token_ids))
        device = self._model.device
        logits = self._model(
            input_ids=torch.tensor([token_ids], device=device),
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=torch.tensor(lasts, device=device),
            use_cache=False,
            segments=segments,
        ).logits[0]
        best = logits.float().topk(MAX_TOP_K)
        return list(zip(best.indices.tolist(), best.values.tolist(), strict=True))


def _opening(cache: KvCache) -> tuple[int, ...]:
    return tuple(cache.token_ids[:OPENING_TOKENS])


class _Context:
    def __init__(self, engine: TransformersEngine) -> None:
        self._engine = engine
        self.cache = KvCache()

    async def next_tokens(self, token_ids: list[int]) -> TopK:
        cache, last = self.cache, len(token_ids) - 1
        if not cache.token_ids:
            donor, length = self._engine.longest_prefix(token_ids)
            if donor:
                await on_torch_thread(cache.copy_from, donor, length)
        del cache.token_ids[min(shared_length(cache.token_ids, token_ids), last) :]
        # The last token goes alone, as it must when the rest is cached. A repeated request then
        # repeats the arithmetic exactly, and gets the same reply in any precision.
        cuts = [*range(len(cache.token_ids), last, PROMPT_PIECE_TOKENS), last, last + 1]
        queue_ms = 0.0
        for start, end in pairwise(cuts):
            segment = Segment(cache, start, token_ids[start:end])
            done = await self._engine.batcher.submit(segment, end - start, stream=self)
            cache.token_ids += segment.token_ids
            queue_ms += done.queue_ms
        return TopK(*done.result, queue_ms)
