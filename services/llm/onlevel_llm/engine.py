"""What the LLM service needs from a back end."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

MAX_TOP_K = 50


@dataclass(frozen=True, slots=True)
class TopK:
    """The likeliest next tokens, best first."""

    token_ids: list[int]
    logits: list[float]
    queue_ms: float = 0.0


class Context(Protocol):
    """One stream's place in an engine."""

    async def next_tokens(self, token_ids: list[int]) -> TopK:
        """The `MAX_TOP_K` tokens that could follow `token_ids`, the prompt included.

        Usually the list is the last call's plus one token, but it may differ anywhere.
        """


class Engine(Protocol):
    context_tokens: int
    vocabulary_size: int
    failure: str | None
    """Set for good once the engine has stopped: only a new process can serve again."""

    def open(self) -> AbstractAsyncContextManager[Context]:
        """Leaving the context, in any way, frees what the stream held."""
