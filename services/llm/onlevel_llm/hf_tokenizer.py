"""The tokenizer and chat template of a Hugging Face model. Nothing here imports torch."""

import json
import re
from typing import Any

import transformers
from tokenizers import AddedToken, normalizers
from transformers import TokenizersBackend
from transformers.convert_slow_tokenizer import bytes_to_unicode

from onlevel_llm.hub import has_file, read_json
from onlevel_llm.tokenizer import BREAK, ChatTokenizer

_BYTE_OF_CHARACTER = {character: byte for byte, character in bytes_to_unicode().items()}


class HfTokenizer(ChatTokenizer):
    def __init__(self, name: str) -> None:
        # AutoTokenizer imports torch, and gives Mistral's models a class without a template.
        loader = (
            TokenizersBackend if has_file(name, "tokenizer.json") else transformers.AutoTokenizer
        )
        self._tokenizer: Any = loader.from_pretrained(name, trust_remote_code=False)
        if not self._tokenizer.chat_template:
            raise ValueError("it has no chat template, so it is not a chat model")
        # A fine-tuned model's tokenizer often keeps these two from its training.
        self._tokenizer.backend_tokenizer.no_truncation()
        self._tokenizer.backend_tokenizer.no_padding()
        self._added: dict[int, AddedToken] = self._tokenizer.added_tokens_decoder
        self._remove_breaks_after_matching()
        super().__init__(
            self._tokenizer.get_chat_template(),
            self._tokenizer.special_tokens_map,
            [token.content for token in self._added.values()],
            self._spell_tokens(self._end_token_ids(name)),
        )

    def _tokenize(self, text: str) -> list[int]:
        # Unlike `encode`, this releases the interpreter lock, so a long text holds up nothing else.
        backend = self._tokenizer.backend_tokenizer
        return list(backend.encode_batch_fast([text], add_special_tokens=False)[0].ids)

    def _remove_breaks_after_matching(self) -> None:
        """The normalizer runs after control tokens are matched, so it can remove each BREAK."""
        backend = self._tokenizer.backend_tokenizer
        steps = [normalizers.Replace(BREAK, ""), backend.normalizer]
        backend.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        # A control token that is matched after normalization would be recognized once its BREAK is
        # removed, so such tokens are re-registered to match before normalization.
        late = (t for t in self._added.values() if t.normalized and len(t.content.strip()) > 1)
        backend.add_tokens([_matched_first(token) for token in late])

    def _end_token_ids(self, name: str) -> set[int]:
        # Any control token ends a reply: a model that opens a new turn has finished this one.
        ends = {token_id for token_id, token in self._added.items() if token.special}
        declared = read_json(name, "generation_config.json", required=False).get("eos_token_id")
        return ends.union([declared] if isinstance(declared, int) else declared or [])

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
