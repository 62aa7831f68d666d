"""A loaded chat model, as the LLM service sees it."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from onlevel.v1.llm_pb2 import DecodeResponse, Prompt


class Stream(Protocol):
    async def candidates(self, reply_ids: list[int], reply_text: str = "") -> DecodeResponse:
        """The tokens that could follow the reply so far. A shorter or changed reply rewinds."""


class Model(ABC):
    fingerprint = ""

    @property
    def failure(self) -> str | None:
        """Why the engine has stopped, if it has. The process must then be restarted."""
        return None

    @property
    def text_only(self) -> bool:
        """Whether it answers with a whole reply, in place of candidates."""
        return False

    @abstractmethod
    def open(self, prompt: Prompt) -> AbstractAsyncContextManager[Stream]:
        """Leaving the context, in any way, frees what the stream held."""
