"""Messages to token ids, and token ids to bytes."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from jinja2 import TemplateError
from tokenizers import AddedToken, normalizers
from transformers import AutoTokenizer, GenerationConfig
from transformers.convert_slow_tokenizer import bytes_to_unicode

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message

# A Unicode noncharacter. Put inside a control token's spelling, it stops the tokenizer from
# matching the token; the normalizer, which runs next, takes it out again.
_BREAK = "\ufdd0"
_BYTE_OF_CHARACTER = {character: byte for byte, character in bytes_to_unicode().items()}


class ChatTokenizer:
    def __init__(self, name: str) -> None:
        self._tokenizer: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not self._tokenizer.chat_template:
            raise ValueError("it has no chat template, so it is not a chat model")
        self._added: dict[int, AddedToken] = self._tokenizer.added_tokens_decoder
        self._control_token_start = self._make_control_tokens_breakable()
        self._takes_system_turn = self._accepts(["system", "user"])
        self.token_bytes = self._spell_tokens(self._end_token_ids(name))
        """The bytes of each token id; empty for those that end a reply."""

    def encode(self, messages: Iterable[Message]) -> list[int]:
        turns = [{"role": message.role, "content": message.content} for message in messages]
        if not self._takes_system_turn and len(turns) > 1 and turns[0]["role"] == "system":
            system = turns.pop(0)
            turns[0]["content"] = f"{system['content']}\n\n{turns[0]['content']}"
        for turn in turns:
            turn["content"] = self._control_token_start.sub(rf"\g<0>{_BREAK}", turn["content"])
        try:
            return self._apply_template(turns)
        except TemplateError as error:
            raise InvalidArgument(f"messages: the chat template refuses them: {error}") from None

    def _apply_template(self, turns: list[dict[str, str]]) -> list[int]:
        token_ids: list[int] = self._tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, enable_thinking=False, return_dict=False
        )
        return token_ids

    def _accepts(self, roles: list[str]) -> bool:
        with suppress(TemplateError):
            return bool(self._apply_template([{"role": role, "content": "Hi"} for role in roles]))
        return False

    def _make_control_tokens_breakable(self) -> re.Pattern[str]:
        backend = self._tokenizer.backend_tokenizer
        steps = [normalizers.Replace(_BREAK, ""), backend.normalizer]
        backend.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        controls = [token for token in self._added.values() if len(token.content.strip()) > 1]
        # A token that is matched after the normalizer would be put together again.
        backend.add_tokens([_matched_first(token) for token in controls if token.normalized])
        spellings = "|".join(re.escape(token.content) for token in controls) or _BREAK
        return re.compile(f"(?={spellings}).", re.DOTALL)

    def _end_token_ids(self, name: str) -> set[int]:
        # Any control token ends a reply: a model that opens a new turn has finished this one.
        ends = {token_id for token_id, token in self._added.items() if token.special}
        with suppress(OSError):  # The generation config is optional.
            declared = GenerationConfig.from_pretrained(name).eos_token_id
            ends.update([declared] if isinstance(declared, int) else declared or [])
        return ends

    def _spell_tokens(self, end_token_ids: set[int]) -> dict[int, bytes]:
        decoder = json.loads(self._tokenizer.backend_tokenizer.decoder.__getstate__())
        kinds = {step["type"] for step in decoder.get("decoders", [decoder])}
        spell = _spell_byte_level if "ByteLevel" in kinds else _spell_sentencepiece
        return {
            token_id: b""
            if token_id in end_token_ids
            else (_spell_sentencepiece if token_id in self._added else spell)(token)
            for token, token_id in self._tokenizer.get_vocab().items()
        }


def _matched_first(token: AddedToken) -> AddedToken:
    kept = {name: getattr(token, name) for name in ("single_word", "lstrip", "rstrip", "special")}
    return AddedToken(token.content, normalized=False, **kept)


def _spell_byte_level(token: str) -> bytes:
    return bytes(map(_BYTE_OF_CHARACTER.__getitem__, token))


def _spell_sentencepiece(token: str) -> bytes:
    if byte := re.fullmatch("<0x([0-9A-F]{2})>", token):
        return bytes.fromhex(byte[1])
    return token.replace("▁", " ").encode()
