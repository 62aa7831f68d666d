"""JSON schemas as llguidance grammars."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from onlevel.errors import InvalidArgument

MAX_SCHEMA_CHARACTERS = 20_000
# Unbounded white space would let a small model write nothing else until its tokens ran out.
_WHITE_SPACE = r"\n? {0,16}"


@dataclass
class _Vocabulary:
    tokens: list[bytes]
    eos_token_id: int
    special_token_ids: list[int]
    bos_token_id = None

    def __post_init__(self) -> None:
        self._ids = {token: token_id for token_id, token in enumerate(self.tokens)}
        self._longest = max(map(len, self.tokens))

    def __call__(self, text: bytes) -> list[int]:
        """Splits text that the schema forces, such as a key, into the longest tokens."""
        token_ids, start = [], 0
        while start < len(text):
            ends = range(min(start + self._longest, len(text)), start, -1)
            end = next((end for end in ends if text[start:end] in self._ids), start + 1)
            token_ids.append(self._ids.get(text[start:end], self.eos_token_id))
            start = end
        return token_ids


def grammar_tokenizer(token_bytes: Mapping[int, bytes]) -> LLTokenizer:
    """Tokens with no bytes end the reply."""
    tokens = [token_bytes.get(token_id, b"") for token_id in range(max(token_bytes) + 1)]
    ends = [token_id for token_id, token in token_bytes.items() if not token]
    spelled = [token or b"\xff<end>" for token in tokens]
    return LLTokenizer(TokenizerWrapper(_Vocabulary(spelled, min(ends), ends)), eos_token=ends)


def schema_matcher(schema: str, tokenizer: LLTokenizer | None = None) -> LLMatcher:
    """A matcher over the tokenizer's ids, or else over bytes. It never fetches a `$ref`."""
    if len(schema) > MAX_SCHEMA_CHARACTERS:
        raise InvalidArgument(f"json_schema: more than {MAX_SCHEMA_CHARACTERS:,} characters")
    try:
        grammar = LLMatcher.grammar_from_json_schema(
            schema, overrides={"whitespace_pattern": _WHITE_SPACE}
        )
    except ValueError as error:
        raise InvalidArgument(f"json_schema: {error}") from None
    matcher = LLMatcher(tokenizer or _bytes(), grammar, log_level=0)
    if matcher.is_error():
        raise InvalidArgument(f"json_schema: {matcher.get_error().splitlines()[0][:200]}")
    return matcher


def fits(matcher: LLMatcher, value: object) -> bool:
    """Whether a value fits the schema of a matcher over bytes, which is left as it was."""
    text, trial = (
        json.dumps(value, ensure_ascii=False).encode(errors="replace"),
        matcher.deep_copy(),
    )
    return trial.try_consume_tokens(list(text)) == len(text) and trial.is_accepting()


@cache
def _bytes() -> LLTokenizer:
    return grammar_tokenizer({byte: bytes([byte]) for byte in range(256)} | {256: b""})
