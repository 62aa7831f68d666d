"""Tokenizes text for a classifier. Training and serving share this, so their inputs match."""

from typing import NamedTuple

from tokenizers import Tokenizer
from transformers import TokenizersBackend

MAX_TOKENS = 256


class Text(NamedTuple):
    """A classifier's input: a sentence prefix, or with `ended`, text that takes the end marker."""

    characters: str
    ended: bool = False


class Encoder:
    def __init__(self, tokenizer: TokenizersBackend, end_marker: str) -> None:
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_padding()
        self._backend.no_truncation()
        probe = self._backend.encode("a")
        self.leading_ids: list[int] = probe.ids[: probe.sequence_ids.index(0)]
        self._trailing_ids: list[int] = probe.ids[
            len(self.leading_ids) + probe.sequence_ids.count(0) :
        ]

        marker_id = tokenizer.get_added_vocab().get(end_marker)
        self._marker_text = end_marker if marker_id is None else ""
        self._marker_ids = [] if marker_id is None else [marker_id]
        # Input that spells a special token, such as "[SEP]", is tokenized as ordinary text.
        self._backend.add_special_tokens([end_marker] if self._marker_ids else [])
        self._backend.encode_special_tokens = True
        # A unigram tokenizer can still produce special tokens, because they are also pieces of its
        # vocabulary. They are replaced with the unknown token.
        self._special_to_unknown = dict.fromkeys(
            tokenizer.all_special_ids, tokenizer.unk_token_id or 0
        )
        special_ids = self.leading_ids + self._marker_ids + self._trailing_ids
        self._max_text_tokens = min(MAX_TOKENS, tokenizer.model_max_length) - len(special_ids)

    def ids(self, text: Text) -> list[int]:
        return self.ids_and_spans(text)[0]

    def ids_and_spans(self, text: Text) -> tuple[list[int], list[tuple[int, int]]]:
        """The token ids, and the character spans of the text's tokens, which follow `leading_ids`.

        Text that is too long is truncated from the left.
        """
        characters = text.characters + self._marker_text * text.ended
        encoding = self._backend.encode(characters, add_special_tokens=False)
        ids = [
            self._special_to_unknown.get(token, token)
            for token in encoding.ids[-self._max_text_tokens :]
        ]
        ids = self.leading_ids + ids + self._marker_ids * text.ended + self._trailing_ids
        return ids, encoding.offsets[-self._max_text_tokens :]
