"""Streams from an upstream server: token by token if it can be steered, otherwise a whole reply."""

import json
import re
import zlib
from collections.abc import AsyncGenerator
from contextlib import aclosing

from onlevel.errors import FailedPrecondition, Unavailable
from onlevel.v1.llm_pb2 import Completion, DecodeResponse, Prompt
from onlevel_llm.engines.openai.candidates import Sampled, end_of_reply, sampled_steps
from onlevel_llm.engines.openai.upstream import Json, Upstream

# The total number of attempts when the server's stream is cut off or its reply is empty.
ATTEMPTS = 3
# One upstream request (a "run") generates at most this many tokens, which bounds the wasted work if
# the caller stops reading.
RUN_TOKENS = 64
# No context limit is applied here, because the upstream server enforces its own.
NO_LIMIT = 2**31

# The server applies the chat template, and would read these in a message as control tokens.
_CONTROL_TOKEN_START = re.compile(r"<(?=[|｜]|/?s>|\w+_\w+>)|\[(?=/?[A-Z_]{4,}\])")
_WORD_JOINER = "\u2060"


def chat_messages(prompt: Prompt) -> list[Json]:
    escape = _CONTROL_TOKEN_START.sub
    return [
        {"role": turn.role, "content": escape(rf"\g<0>{_WORD_JOINER}", turn.content)}
        for turn in prompt.messages
    ]


def continuation(messages: list[Json], text: str) -> Json:
    """The part of a request that makes vLLM and llama-server go on from `text` at once."""
    body: Json = {"messages": messages, "chat_template_kwargs": {"enable_thinking": False}}
    if text:
        body["messages"] = [*messages, {"role": "assistant", "content": text}]
        body |= {"continue_final_message": True, "add_generation_prompt": False}
    return body


def _response_format(schema: Json) -> Json:
    if schema == {"type": "object"}:
        return {"type": "json_object"}
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def _upstream_seed(*parts: object) -> int:
    """Each attempt and each run needs a seed of its own, and 31 bits suit every server."""
    return zlib.crc32(" ".join(map(str, parts)).encode()) >> 1


class SteeredStream:
    """Reads the server's sampled tokens, and restarts its request when the caller picks another."""

    def __init__(self, upstream: Upstream, prompt: Prompt, most_candidates: int) -> None:
        self._upstream = upstream
        self._prompt = prompt
        self._top_k = min(prompt.top_k, most_candidates)
        self._run: AsyncGenerator[Sampled] | None = None
        self._run_text = ""
        """The reply as far as the run has been read."""
        self._has_begun = False
        self._prompt_tokens = 0

    async def candidates(self, reply_ids: list[int], reply_text: str = "") -> DecodeResponse:
        failure = Unavailable("the LLM server sends empty replies")
        for attempt in range(ATTEMPTS):
            try:
                step = await self._next_step(reply_text, attempt)
            except Unavailable as error:
                # The library has already retried a run that never began.
                if not self._has_begun:
                    raise
                step, failure = None, error
            if step and (step.text or reply_text.strip()):
                step.top_k.max_reply_tokens = NO_LIMIT
                step.top_k.prompt_tokens = self._prompt_tokens
                return step.top_k
            await self.aclose()
        raise failure

    async def aclose(self) -> None:
        """Closing the connection stops the server from writing on."""
        if self._run:
            await self._run.aclose()
        self._run = None

    async def _next_step(self, reply_text: str, attempt: int) -> Sampled | None:
        if not self._run or reply_text != self._run_text:
            await self.aclose()
            self._run_text, self._has_begun = reply_text, False
            self._run = self._write_on(reply_text, attempt)
        if step := await anext(self._run, None):
            self._run_text += step.text
        return step

    async def _write_on(self, text: str, attempt: int) -> AsyncGenerator[Sampled]:
        sampling, entries, finish_reason = self._prompt.sampling, list[Json](), None
        body = continuation(chat_messages(self._prompt), text) | {
            "logprobs": True,
            "top_logprobs": self._top_k,
            # The server must sample from exactly these candidates, whatever its own defaults are.
            "temperature": sampling.temperature,
            "top_k": self._top_k,
            "top_p": 1,
            "min_p": 0,
            "repetition_penalty": 1,
            "seed": _upstream_seed(sampling.seed, attempt, text),
            "max_tokens": min(sampling.max_tokens or RUN_TOKENS, RUN_TOKENS),
            "stream_options": {"include_usage": True, "continuous_usage_stats": True},
        }
        async with aclosing(self._upstream.stream(body)) as chunks:
            async for chunk in chunks:
                self._has_begun = True
                if not text:
                    self._prompt_tokens = (chunk.get("usage") or {}).get("prompt_tokens", 0)
                for choice in chunk.get("choices") or []:
                    content = choice["delta"].get("content") or ""
                    entries += (choice.get("logprobs") or {}).get("content") or []
                    finish_reason = choice.get("finish_reason") or finish_reason
                    for step in sampled_steps(content, entries, self._top_k):
                        entries = []
                        yield step
        self._has_begun = True
        if not finish_reason:
            raise Unavailable("the LLM server cut its stream short")
        if finish_reason != "length":
            yield end_of_reply(entries, self._top_k)


class TextStream:
    """Answers with the whole reply at once, since such a server can't go on from part of one."""

    def __init__(self, upstream: Upstream, prompt: Prompt) -> None:
        self._upstream = upstream
        self._prompt = prompt

    async def candidates(self, reply_ids: list[int], reply_text: str = "") -> DecodeResponse:
        if reply_ids or reply_text:
            raise FailedPrecondition(
                "resume: the LLM server gives only text, and can't continue it"
            )
        sampling = self._prompt.sampling
        body = {"messages": chat_messages(self._prompt), "temperature": sampling.temperature}
        # Hosted APIs differ in what they accept, so neutral values are left out.
        body |= {
            field.name: value
            for field, value in sampling.ListFields()
            if field.name != "seed" and (field.name, value) != ("top_p", 1)
        }
        if self._prompt.json_schema:
            body["response_format"] = _response_format(json.loads(self._prompt.json_schema))
        for attempt in range(ATTEMPTS):
            seed = _upstream_seed(sampling.seed, attempt)
            answer = await self._upstream.complete(body | {"seed": seed})
            choice, usage = answer["choices"][0], answer.get("usage") or {}
            if text := (choice["message"].get("content") or "").strip():
                finish_reason = "length" if choice.get("finish_reason") == "length" else "stop"
                tokens = usage.get("completion_tokens") or 0
                return DecodeResponse(
                    completion=Completion(text=text, finish_reason=finish_reason, tokens=tokens),
                    prompt_tokens=usage.get("prompt_tokens") or 0,
                )
        raise Unavailable("the LLM server sends empty replies")

    async def aclose(self) -> None:
        pass
