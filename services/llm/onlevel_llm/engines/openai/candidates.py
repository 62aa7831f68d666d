"""Reads a server's log-probabilities as candidates, each of which is whole characters."""

import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from onlevel.v1.llm_pb2 import DecodeResponse
from onlevel_llm.engines.openai.upstream import Json

_END_TOKEN = re.compile(r"<[|｜][^\s<>]+>|</s>|<\w*(?:end|eos)\w*>")


class Sampled(NamedTuple):
    text: str
    """What the server wrote at this step. It is empty for the end of the reply."""
    top_k: DecodeResponse


def sampled_steps(content: str, entries: list[Json], top_k: int) -> Iterator[Sampled]:
    """The steps behind a piece of text, from the log-probabilities that came with it."""
    spellings = [_spelling(entry) for entry in entries]
    if entries and None not in spellings and "".join(map(str, spellings)) == content:
        for entry, spelling in zip(entries, spellings, strict=True):
            yield _step(str(spelling), entry, top_k)
    elif content:
        # Several tokens make up one character, so they are merged into one step with the first
        # token's log-probability. Some servers report only the last token, whose alternatives are
        # then partial characters.
        yield _step(content, entries[0] if entries else {"logprob": 0.0}, top_k)


def end_of_reply(entries: list[Json], top_k: int) -> Sampled:
    """`entries` are those that spelled no text. The last of them is the end token's."""
    return _step("", entries[-1] if entries else {"logprob": 0.0}, top_k)


def _step(text: str, entry: Json, top_k: int) -> Sampled:
    rivals = sorted(entry.get("top_logprobs") or [], key=lambda rival: -rival["logprob"])
    logprobs: dict[str, float] = {}
    for rival in rivals[:top_k]:
        if (spelling := _spelling(rival)) is not None:
            logprobs.setdefault(spelling, rival["logprob"])
    logprobs.setdefault(text, entry["logprob"])
    texts = sorted(logprobs, key=lambda each: -logprobs[each])
    token_bytes = [each.encode() for each in texts]
    response = DecodeResponse(
        # The server's own ids are not part of the API. These only have to tell tokens apart.
        token_ids=map(zlib.crc32, token_bytes),
        logits=[logprobs[each] for each in texts],
        token_bytes=token_bytes,
        sampled_index=texts.index(text),
    )
    return Sampled(text, response)


def _spelling(entry: Json) -> str | None:
    """The token's text: "" for one that ends the reply, and None for part of a character."""
    text = bytes(entry["bytes"]).decode(errors="replace") if entry.get("bytes") else entry["token"]
    # vLLM spells part of a character as nothing, and llama-server does that for its end token.
    # So a token with no spelling never counts as the end, unless the server itself then stops.
    if not text or "\ufffd" in text:
        return None
    return "" if _END_TOKEN.fullmatch(text) else str(text)
