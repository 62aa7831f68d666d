"""Runs batches on llama.cpp. Open streams share one KV cache, which grows as they need it to."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from gguf import GGMLQuantizationType as TensorType

from onlevel.errors import OnlevelError, Unavailable
from onlevel_llm.batched_engine import MAX_TOP_K, Query, TopK
from onlevel_llm.chunked_prefill import Chunk, ChunkedPrefill
from onlevel_llm.engines.llama_cpp.library import last_error, llama, metadata
from onlevel_llm.prefix_cache import PrefixCache, longest_prefix
from onlevel_settings.llm import LlmSettings

# The KV cache starts small, because llama.cpp zero-fills it and so unused cells take real memory.
INITIAL_KV_CELLS = 1024
# This is llama.cpp's own limit.
MAX_SEQUENCES = 256
DEFAULT_PREFIX_CACHE_MIB = 512
_CACHE_IS_FULL = 1
_DISABLED = 0


@dataclass(eq=False)
class _Sequence:
    """An open stream's cells in the KV cache."""

    number: int
    token_ids: list[int] = field(default_factory=list)


@dataclass(eq=False)
class _Saved:
    """A finished stream's keys and values, copied out of the KV cache."""

    token_ids: list[int]
    state: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.state.nbytes


class LlamaCppRunner(ChunkedPrefill[_Sequence]):
    prefill_tokens = 128

    def __init__(self, model: int, settings: LlmSettings) -> None:
        super().__init__()
        self._model = model
        self._settings = settings
        self._sequence_limit = min(settings.max_streams, MAX_SEQUENCES)
        mib = settings.prefix_cache_mib
        self.prefix_cache = PrefixCache[_Saved](DEFAULT_PREFIX_CACHE_MIB if mib is None else mib)
        self._batch = llama.llama_batch_init(self.prefill_tokens + MAX_SEQUENCES, 0, 1)
        self._window: int = llama.llama_model_n_swa(model)
        self._create_context(INITIAL_KV_CELLS)
        self.vocabulary_size: int = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
        self.context_tokens = settings.context_tokens(llama.llama_model_n_ctx_train(model))
        self.kv_cache_tokens = (settings.kv_cache_mib << 20) // self._measure_token_bytes()
        if limit := _longrope_limit(model):
            self.kv_cache_tokens = min(self.kv_cache_tokens, limit)

    def step(self, queries: list[Query]) -> list[TopK | None]:
        results = super().step(queries)
        if all(np.isfinite(top.logits[0]) for top in results if top):
            return results
        # Attention gives other streams' cells the weight 0, and 0 × NaN is NaN. So one stream's NaN
        # spoils its batch mates, and only running each alone shows which streams should fail.
        results = [self._run_alone(query) for query in queries]
        self._forget_everything()
        return results

    def _run_alone(self, query: Query) -> TopK:
        self._forget_everything()
        while not (top := super().step([query])[0]):
            pass
        return top

    def _forget_everything(self) -> None:
        self.sequences.clear()
        self.prefix_cache.entries.clear()
        llama.llama_memory_clear(self._memory, True)

    def end(self, stream: Hashable) -> None:
        if not (sequence := self.sequences.pop(stream, None)) or self.failure:
            return
        if sequence.token_ids:
            size = llama.llama_state_seq_get_size(self._context, sequence.number)
            state = np.empty(size, np.uint8)
            llama.llama_state_seq_get_data(self._context, state.ctypes.data, size, sequence.number)
            self.prefix_cache.add(_Saved(sequence.token_ids.copy(), state))
        self._truncate(sequence, 0)
        if not self.sequences:
            # Floating-point rounding depends on the cells' order. Clearing the cache when idle
            # makes a repeated request give the same logits.
            llama.llama_memory_clear(self._memory, False)

    def _start(self, token_ids: list[int]) -> _Sequence | None:
        taken = {sequence.number for sequence in self.sequences.values()}
        if len(taken) == self._sequence_limit:
            return None
        sequence = _Sequence(min(set(range(self._sequence_limit)) - taken))
        donor, shared = longest_prefix(self.sequences.values(), token_ids)
        saved, saved_length = longest_prefix(self.prefix_cache.entries, token_ids)
        if saved and saved_length > shared and self._restore(saved, sequence.number):
            sequence.token_ids = saved.token_ids.copy()
        elif donor and shared:
            # Both sequences then point at the same cells, so this takes no memory.
            llama.llama_memory_seq_cp(self._memory, donor.number, sequence.number, 0, shared)
            sequence.token_ids = token_ids[:shared]
        return sequence

    def _restore(self, saved: _Saved, number: int) -> bool:
        state = saved.state.ctypes.data, saved.nbytes, number
        while not llama.llama_state_seq_set_data(self._context, *state):
            if not self._grow():
                return False
        return True

    def _truncate(self, sequence: _Sequence, length: int) -> None:
        # llama.cpp drops the cells that a sliding window has passed, so going back may need them
        # to be computed again.
        if self._window and length:
            first = llama.llama_memory_seq_pos_min(self._memory, sequence.number)
            length *= 0 <= first <= max(length + 1 - self._window, 0)
        if length < len(sequence.token_ids):
            llama.llama_memory_seq_rm(self._memory, sequence.number, length, -1)
            del sequence.token_ids[length:]

    def _forward(self, chunks: list[Chunk[_Sequence]]) -> list[TopK]:
        batch, row = self._batch, 0
        for sequence, token_ids, wants_logits in chunks:
            for position, token_id in enumerate(token_ids, len(sequence.token_ids)):
                batch.token[row], batch.pos[row] = token_id, position
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, sequence.number
                batch.logits[row] = wants_logits
                row += 1
        batch.n_tokens = row
        while status := llama.llama_decode(self._context, batch):
            if status != _CACHE_IS_FULL or not self._grow():
                raise OnlevelError(f"llama.cpp failed: {last_error()}")
        return [self._top_k(row) for row in range(batch.n_tokens) if batch.logits[row]]

    def _top_k(self, row: int) -> TopK:
        address = llama.llama_get_logits_ith(self._context, row)
        logits = np.ctypeslib.as_array(address, (self.vocabulary_size,))
        best = np.argpartition(logits, -MAX_TOP_K)[-MAX_TOP_K:]
        best = best[np.argsort(logits[best])[::-1]]
        return TopK(best.tolist(), logits[best].tolist())

    def _grow(self) -> bool:
        """Moves every sequence into a KV cache half as large again, if the budget allows."""
        if self._cells >= self.kv_cache_tokens:
            return False
        state = np.empty(llama.llama_state_get_size(self._context), np.uint8)
        llama.llama_state_get_data(self._context, state.ctypes.data, state.nbytes)
        llama.llama_free(self._context)
        self._create_context(min(self._cells * 3 // 2, self.kv_cache_tokens))
        llama.llama_state_set_data(self._context, state.ctypes.data, state.nbytes)
        return True

    def _create_context(self, cells: int) -> None:
        params = llama.llama_context_default_params()
        params.n_ctx, params.n_seq_max, params.kv_unified = cells, self._sequence_limit, True
        params.n_batch = params.n_ubatch = self.prefill_tokens + self._sequence_limit
        params.n_outputs_max = self._sequence_limit
        params.n_threads = params.n_threads_batch = self._settings.threads
        # This keeps a sliding window's earlier cells for as long as there is room.
        params.swa_full = True
        if self._settings.dtype == "float32":
            params.type_k = params.type_v = TensorType.F32
            # Flash attention would round the keys and values to 16 bits.
            params.flash_attn_type = _DISABLED
        self._cells, self._context = cells, llama.llama_init_from_model(self._model, params)
        if not self._context:
            self.failure = f"llama.cpp has no KV cache: {last_error()}"
            raise Unavailable(self.failure)
        self._memory = llama.llama_get_memory(self._context)

    def _measure_token_bytes(self) -> int:
        """What one token takes in the KV cache. This step also warms the model up."""
        self._forward([Chunk(_Sequence(0), [0], wants_logits=True)])
        size: int = llama.llama_state_seq_get_size(self._context, 0)
        llama.llama_memory_clear(self._memory, False)
        return size


def _longrope_limit(model: int) -> int:
    """The largest KV cache, in tokens, for a LongRoPE model, or 0 for other models.

    With a cache larger than the original context, llama.cpp changes such a model's RoPE scaling.
    """
    scaling = f"{metadata(model, 'general.architecture')}.rope.scaling"
    if metadata(model, f"{scaling}.type") in ("yarn", "linear"):
        return 0
    return int(metadata(model, f"{scaling}.original_context_length") or 0)
