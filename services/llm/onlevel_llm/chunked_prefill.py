"""Chunked prefill: each forward pass mixes decode tokens with a limited number of prompt tokens."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Generic, NamedTuple

from onlevel.errors import Unavailable
from onlevel_llm.batched_engine import Query, TopK
from onlevel_llm.prefix_cache import Sequence
from onlevel_runtime import metrics
from onlevel_runtime.prefixes import shared_length


class Chunk(NamedTuple, Generic[Sequence]):
    """The tokens that one sequence adds in a forward pass."""

    sequence: Sequence
    token_ids: list[int]
    wants_logits: bool


class ChunkedPrefill(ABC, Generic[Sequence]):
    """A `Runner` for an engine that has no scheduler of its own."""

    failure: str | None = None
    kv_block_tokens = 1
    prefill_tokens: int
    """The most prompt tokens in a pass, so that a long prompt never stalls replies for long."""

    def __init__(self) -> None:
        self.sequences: dict[Hashable, Sequence] = {}

    def step(self, queries: list[Query]) -> list[TopK | None]:
        if self.failure:
            raise Unavailable(self.failure)
        room, chunks = self.prefill_tokens, dict[Hashable, Chunk[Sequence]]()
        # The shortest goes first, or a short prompt would wait for the whole of a long one.
        for stream, token_ids in sorted(queries, key=lambda query: len(query[1])):
            known = token_ids[:-1]
            # A sequence starts only when this pass has prefill budget left. Starting later lets it
            # reuse the KV cache of a prefix that it shares with earlier prompts.
            if stream not in self.sequences and room and (started := self._start(known)):
                self.sequences[stream] = started
            if not (sequence := self.sequences.get(stream)):
                continue
            self._truncate(sequence, shared_length(sequence.token_ids, known))
            # The last token always gets its own pass, as it would after a prefix cache hit. A
            # repeated request then does the same arithmetic, and gets the same reply in any dtype.
            if len(sequence.token_ids) == len(known):
                chunks[stream] = Chunk(sequence, token_ids[-1:], wants_logits=True)
            elif piece := known[len(sequence.token_ids) :][:room]:
                chunks[stream] = Chunk(sequence, piece, wants_logits=False)
                room -= len(piece)
        answers = iter(self._forward(list(chunks.values())) if chunks else [])
        metrics.llm_batch_tokens.observe(sum(len(chunk.token_ids) for chunk in chunks.values()))
        for chunk in chunks.values():
            chunk.sequence.token_ids += chunk.token_ids
        top_k = {stream: next(answers) for stream, chunk in chunks.items() if chunk.wants_logits}
        return [top_k.get(stream) for stream, _ in queries]

    @abstractmethod
    def _start(self, token_ids: list[int]) -> Sequence | None:
        """Starts a sequence from the longest cached prefix. Returns None if no slot is free."""

    @abstractmethod
    def _truncate(self, sequence: Sequence, length: int) -> None: ...

    @abstractmethod
    def _forward(self, chunks: list[Chunk[Sequence]]) -> list[TopK]:
        """Runs the model. Returns the candidates after each chunk that wants logits."""
