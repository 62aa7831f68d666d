"""A reply being written: tokens in, whole characters out."""

import codecs
from dataclasses import dataclass

from onlevel.v1.orchestrator_pb2 import GenerateResponse, Progress


@dataclass(frozen=True, slots=True)
class _Mark:
    """Where the text stood after a token."""

    length: int
    partial_character: bytes


class Draft:
    def __init__(self, sent: Progress, stop: tuple[str, ...], max_tokens: int) -> None:
        self.text = sent.text
        self.token_ids = list(sent.token_ids)
        self.max_tokens = max_tokens
        self._stop = stop
        self._stopped = False
        # The first mark is the end of what was sent; each unsent token adds one.
        self._marks = [_Mark(len(self.text), b"")]

    @property
    def finish_reason(self) -> str:
        """Empty until the reply has ended."""
        if self._stopped:
            return "stop"
        return "length" if len(self.token_ids) >= self.max_tokens else ""

    def spell(self, token: bytes) -> tuple[str, bytes]:
        """The characters that `token` would add, and the bytes of one that it leaves unfinished."""
        data = self._marks[-1].partial_character + token
        text, used = codecs.utf_8_decode(data, "replace", False)
        return text, data[used:]

    def append(self, token_id: int, token: bytes) -> None:
        if not token:
            self._stopped = True
            return
        text, partial_character = self.spell(token)
        self.text += text
        self.token_ids.append(token_id)
        self._marks.append(_Mark(len(self.text), partial_character))
        found = [self.text.find(stop, self._marks[0].length) for stop in self._stop]
        if starts := [start for start in found if start >= 0]:
            self.text, self._stopped = self.text[: min(starts)], True

    def take_back(self) -> None:
        self._marks.pop()
        self.token_ids.pop()
        self.text = self.text[: self._marks[-1].length]

    def release(self, keep: int) -> GenerateResponse | None:
        """The unsent part, less the last `keep` tokens, if it is ready to send.

        A piece ends between tokens and between characters, so a reply can resume after any piece.
        """
        keep = 0 if self.finish_reason else keep
        count = len(self._marks) - 1 - keep
        piece = self.text[self._marks[0].length : self._marks[count].length]
        if not self.finish_reason and (
            not count or self._marks[count].partial_character or self._may_begin_stop(piece)
        ):
            return None
        del self._marks[:count]
        sent = len(self.token_ids) - keep
        token_ids = self.token_ids[sent - count : sent]
        return GenerateResponse(text=piece, token_ids=token_ids, completion_tokens=sent)

    def _may_begin_stop(self, piece: str) -> bool:
        return any(piece.endswith(stop[:end]) for stop in self._stop for end in range(1, len(stop)))
