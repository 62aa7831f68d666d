"""An immutable partial reply, so that a search can branch from it or backtrack to it."""

import codecs
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Prefix:
    text: str = ""
    token_ids: tuple[int, ...] = ()
    partial_character: bytes = b""
    """The last bytes, if the tokens end inside a character."""
    finish_reason: str = ""
    """Empty until the reply has ended."""

    def spell(self, token: bytes) -> tuple[str, bytes]:
        """The characters that `token` would add, and the bytes of one that it leaves unfinished."""
        data = self.partial_character + token
        text, used = codecs.utf_8_decode(data, "replace", False)
        return text, data[used:]

    def extend(
        self, token_id: int, token: bytes, stop: tuple[str, ...], max_tokens: int
    ) -> "Prefix":
        """An empty token ends the reply."""
        if not token:
            return self.finish("stop")
        addition, partial_character = self.spell(token)
        text, token_ids = self.text + addition, (*self.token_ids, token_id)
        found = (text.find(each, max(len(self.text) - len(each) + 1, 0)) for each in stop)
        if starts := [start for start in found if start >= 0]:
            return Prefix(text[: min(starts)], token_ids, finish_reason="stop")
        return Prefix(text, token_ids, partial_character, "length" * (len(token_ids) >= max_tokens))

    def finish(self, reason: str) -> "Prefix":
        return replace(self, finish_reason=reason)

    def can_be_sent(self, stop: tuple[str, ...]) -> bool:
        """Whether it ends between characters, and with nothing that may become a stop string."""
        beginnings = tuple(each[:end] for each in stop for end in range(1, len(each)))
        return not self.partial_character and not self.text.endswith(beginnings)
