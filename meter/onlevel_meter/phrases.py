"""Matches multi-word expressions, such as "give up" and 気をつける, in any inflection."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from onlevel_meter.lexeme import Lexeme, Token, merged

GAP = Lexeme("…", None)
"""Stands for the words that a phrase leaves open, as in "take … into account"."""
_MAX_GAP_WORDS = 4
# These two keep the time to match a text from growing with the size of a word list.
_MAX_GAPS = 2
_MAX_SPELLINGS = 8


class Match(NamedTuple):
    runs: tuple[range, ...]
    """The indices of the phrase's tokens. There are several runs if it has gaps."""
    whole: Lexeme


class Phrases:
    """A trie over lemmas."""

    __slots__ = ("_next", "_wholes")

    def __init__(self) -> None:
        self._next: dict[str, Phrases] = {}
        self._wholes: tuple[tuple[Lexeme, str], ...] = ()

    def add(self, parts: Sequence[Lexeme], whole: Lexeme, spelling: str = "") -> None:
        """Adds a phrase, which matches wherever the lemmas of `parts` occur in a row.

        If `spelling` is given, the text must also be spelled that way. Fixed expressions need this:
        住みません ("does not live") must not match the apology すみません.
        """
        node = self
        for part in parts:
            node = node._next.setdefault(part.lemma, Phrases())
        if len(node._wholes) < _MAX_SPELLINGS:
            node._wholes += ((whole, spelling),)

    def join(self, text: str, tokens: list[Token]) -> list[Token]:
        return join_matches(tokens, self.matches(text, tokens))

    def matches(self, text: str, tokens: list[Token], but: Container[str] = ()) -> list[Match]:
        """Every match, but for the phrases whose lemmas are in `but`."""
        first = self._next
        return [
            Match(runs, whole)
            for index in range(len(tokens) - 1)
            if (node := first.get(tokens[index][2].lemma))
            and (tokens[index + 1][2].lemma in node._next or "…" in node._next)
            for runs, end in node._ends(text, tokens, (range(index, index + 1),))
            for whole, spelling in end._wholes
            if text.startswith(spelling, tokens[index][0]) and whole.lemma not in but
        ]

    def _ends(
        self, text: str, tokens: list[Token], runs: tuple[range, ...]
    ) -> Iterator[tuple[tuple[range, ...], "Phrases"]]:
        """This node, which the tokens of `runs` reach, and each node that later tokens reach."""
        yield runs, self
        *earlier, run = runs
        gap = self._next.get(GAP.lemma) if len(runs) <= _MAX_GAPS else None
        for index in range(run.stop, min(run.stop + 1 + _MAX_GAP_WORDS * bool(gap), len(tokens))):
            start, _, word = tokens[index]
            if text[tokens[index - 1][1] : start] not in ("", " ", "-"):
                break
            if index == run.stop and (node := self._next.get(word.lemma)):
                yield from node._ends(text, tokens, (*earlier, range(run.start, index + 1)))
            if gap and (node := gap._next.get(word.lemma)):
                yield from node._ends(text, tokens, (*runs, range(index, index + 1)))


def join_matches(tokens: list[Token], matches: list[Match]) -> list[Token]:
    """Merges each run of a phrase into one token, preferring the first and longest match."""
    if not matches:
        return tokens
    joined: list[Token] = []
    done = 0
    for runs, whole in sorted(matches, key=_preference):
        for run in runs if runs[0].start >= done else ():
            joined += tokens[done : run.start]
            joined.append(merged(tokens[run.start : run.stop], whole))
            done = run.stop
    return joined + tokens[done:]


def _preference(match: Match) -> tuple[int, int, int, str]:
    runs, whole = match
    return runs[0].start, -sum(map(len, runs)), whole.rank, whole.lemma
