"""Matches multi-word expressions, such as "give up" and 気をつける, in any inflection."""

from collections.abc import Sequence

from onlevel_meter.lexeme import Lexeme, Token


class Phrases:
    """A trie over lemmas."""

    __slots__ = ("_next", "_spelling", "_whole")

    def __init__(self) -> None:
        self._next: dict[str, Phrases] = {}
        self._whole: Lexeme | None = None
        self._spelling = ""

    def add(self, parts: Sequence[Lexeme], whole: Lexeme, spelling: str = "") -> None:
        """Adds a phrase, which matches wherever the lemmas of `parts` occur in a row.

        If `spelling` is given, the text must also be spelled that way. Fixed expressions need this:
        住みません ("does not live") must not match the apology すみません.
        """
        node = self
        for part in parts:
            node = node._next.setdefault(part.lemma, Phrases())
        if not node._whole:
            node._whole, node._spelling = whole, spelling

    def join(self, text: str, tokens: list[Token]) -> list[Token]:
        """Merges the tokens of each phrase into one token, preferring the longest match."""
        first = self._next
        openings = [
            index
            for index in range(len(tokens) - 1)
            if (node := first.get(tokens[index][2].lemma))
            and tokens[index + 1][2].lemma in node._next
        ]
        joined: list[Token] = []
        done = 0
        for index in openings:
            if index >= done and (found := self._longest(text, tokens, index)):
                last, whole = found
                joined += tokens[done:index]
                joined.append((tokens[index][0], tokens[last][1], whole))
                done = last + 1
        return joined + tokens[done:] if done else tokens

    def _longest(self, text: str, tokens: list[Token], first: int) -> tuple[int, Lexeme] | None:
        node, found, reached = self, None, tokens[first][0]
        for index in range(first, len(tokens)):
            start, end, lexeme = tokens[index]
            if lexeme.lemma not in node._next or text[reached:start] not in ("", " ", "-"):
                break
            node, reached = node._next[lexeme.lemma], end
            if node._whole and text.startswith(node._spelling, tokens[first][0]):
                found = index, node._whole
        return found
