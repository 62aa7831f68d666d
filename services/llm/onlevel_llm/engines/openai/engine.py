"""Finds out what an OpenAI-compatible server can do, and opens streams to it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass

from onlevel.errors import InvalidArgument
from onlevel.v1.llm_pb2 import Prompt
from onlevel_llm.batched_engine import MAX_TOP_K
from onlevel_llm.engines.openai.streams import SteeredStream, TextStream, continuation
from onlevel_llm.engines.openai.upstream import Json, Upstream
from onlevel_llm.model import Model, Stream
from onlevel_settings.llm import LlmSettings

# These are onlevel's own limit, then the default limits of vLLM and of some hosted APIs.
_CANDIDATE_COUNTS = (MAX_TOP_K, 20, 5)
_PROBE = [{"role": "user", "content": "Say the days of the week."}]
_BEGUN = "Monday, Tuesday"


@dataclass
class RemoteModel(Model):
    upstream: Upstream
    most_candidates: int

    @property
    def text_only(self) -> bool:
        return not self.most_candidates

    @asynccontextmanager
    async def open(self, prompt: Prompt) -> AsyncIterator[Stream]:
        # A server's grammar starts afresh with each request, so a reply in JSON can't be steered.
        stream = (
            TextStream(self.upstream, prompt)
            if self.text_only or prompt.json_schema
            else SteeredStream(self.upstream, prompt, self.most_candidates)
        )
        async with aclosing(stream):
            yield stream


def load(name: str, settings: LlmSettings) -> Model:
    # Loading has a thread of its own, and a client's connections belong to one event loop.
    return RemoteModel(Upstream(name, settings), asyncio.run(_probe(Upstream(name, settings))))


async def _probe(upstream: Upstream) -> int:
    """How many candidates the server gives for a token. 0 if it can't be steered."""
    async with aclosing(upstream):
        for count in _CANDIDATE_COUNTS:
            body = {"logprobs": True, "top_logprobs": count, "max_tokens": 1, "temperature": 0}
            with suppress(InvalidArgument):
                fresh = await upstream.complete(continuation(_PROBE, "") | body)
                if _candidate_count(fresh) < 2:
                    return 0
                continued = await upstream.complete(continuation(_PROBE, _BEGUN) | body)
                return _candidate_count(fresh) if _continues(fresh, continued) else 0
    return 0


def _candidate_count(completion: Json) -> int:
    entries = (completion["choices"][0].get("logprobs") or {}).get("content") or [{}]
    return len(entries[0].get("top_logprobs") or [])


def _continues(fresh: Json, continued: Json) -> bool:
    """A server that ignores the request to continue ends the begun turn and opens another.

    Its prompt then grows by at least four control tokens as well as by the text, which is at most
    five tokens long.
    """
    before, after = (
        (each.get("usage") or {}).get("prompt_tokens", 0) for each in (fresh, continued)
    )
    return bool(0 < after - before <= 5)
