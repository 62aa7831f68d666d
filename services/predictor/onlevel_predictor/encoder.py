"""Text to a classifier's token ids, the same in training and in service."""

from typing import NamedTuple

from tokenizers import Tokenizer
from transformers import TokenizersBackend

MAX_TOKENS = 256


class Text(NamedTuple):
    """The start of a sentence, or all of it."""

    characters: str
    ended: bool = False


class Encoder:
    def __init__(self, tokenizer: TokenizersBackend, end_marker: str) -> None:
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_padding()
        self._backend.no_truncation()
        probe = self._backend.encode("a")
        self.opening: list[int] = probe.ids[: probe.sequence_ids.index(0)]
        self._closing: list[int] = probe.ids[len(self.opening) + probe.sequence_ids.count(0) :]

        marker_id = tokenizer.get_added_vocab().get(end_marker)
        self._marker_text = end_marker if marker_id is None else ""
        self._marker_ids = [] if marker_id is None else [marker_id]
        # Text that spells a control token stays text.
        self._backend.add_special_tokens([end_marker] if self._marker_ids else [])
        self._backend.encode_special_tokens = True
        # A unigram model finds control tokens among its ordinary pieces all the same.
        self._defused = dict.fromkeys(tokenizer.all_special_ids, tokenizer.unk_token_id or 0)
        frame = self.opening + self._marker_ids + self._closing
        self._room = min(MAX_TOKENS, tokenizer.model_max_length) - len(frame)

    def ids(self, text: Text) -> list[int]:
        return self.ids_and_spans(text)[0]

    def ids_and_spans(self, text: Text) -> tuple[list[int], list[tuple[int, int]]]:
        """The ids, and the spans of those that follow `opening`. Long text loses its start."""
        characters = text.characters + self._marker_text * text.ended
        encoding = self._backend.encode(characters, add_special_tokens=False)
        ids = [self._defused.get(token, token) for token in encoding.ids[-self._room :]]
        ids = self.opening + ids + self._marker_ids * text.ended + self._closing
        return ids, encoding.offsets[-self._room :]
