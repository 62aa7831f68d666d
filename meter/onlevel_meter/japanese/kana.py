"""Reads the hiragana of beginners' books, which Sudachi cuts wrongly: がくせい as 学 + 性.

A phrase between spaces or punctuation is one word and its particles or endings. Each listed word
that fits is tried in its usual spelling, and the easiest reading wins.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import takewhile
from operator import eq

from onlevel_meter.edited import Edit, Edited
from onlevel_meter.japanese.kana_spellings import KanaSpellings, Piece
from onlevel_meter.japanese.morphemes import Analysis
from onlevel_meter.japanese.script import has_kanji, is_hiragana
from onlevel_meter.lexeme import Kind, Lexeme, Token, merged

# Each match begins with the space or punctuation before it, which the regex engine finds quickly.
_PHRASE = re.compile(
    r"""\W (?:
      # A space would hide a construction (たべて みる), or make a noun of 返し (本を 返しに).
        (?:(?<=て\ )|(?<=[んい]で\ )) (?:み[るまてた]|しま[いうっ]|お[きく]|あげ|くれ|もら)
      | (?<=[をにへ]\ ) (?=[一-鿿])
      | (?P<phrase> [\dァ-ヺー]{0,12}+ [ぁ-ゖ] [ぁ-ゖー]{0,39}+ ) (?!\w) )
    """,
    re.VERBOSE,
)
_HARD_KANA = re.compile("K")
_PARTICLES = tuple("はがをにでのともへだ")
_SPACED_PARTICLES = ("を ", "に ", "へ ")
_MAX_PIECES = 3


class Kana:
    def __init__(self, spellings: KanaSpellings, read: Callable[[str], list[Token]]) -> None:
        self._spellings, self._read = spellings, read
        self._edits = lru_cache(50_000)(self._easiest_edits)

    def respell(self, text: str) -> Edited:
        edits: list[Edit] = []
        for match in _PHRASE.finditer("\n" + text):
            at, end = match.start(), match.end() - 1
            if not match["phrase"]:
                edits.append((at - 1, at, ""))
            elif own := self._edits(match["phrase"], " " in (match[0][0], text[end : end + 1])):
                if text.endswith(_SPACED_PARTICLES, 0, at) and has_kanji(own[0][2][:1]):
                    edits.append((at - 1, at, ""))
                edits += [(at + first, at + last, usual) for first, last, usual in own]
        return Edited(text, edits)

    def join_split_nouns(self, analysis: Analysis) -> None:
        """In text without spaces, rereads each hard word in hiragana with its neighbours."""
        for tag in _HARD_KANA.finditer(analysis.tags):
            if hard := analysis.exactly(*analysis.span(tag)):
                self._join_around(analysis.text, analysis.tokens, hard.start)

    def _join_around(self, text: str, tokens: list[Token], index: int) -> None:
        for last in reversed(range(index, min(index + _MAX_PIECES, len(tokens)))):
            end = tokens[last][1]
            if not text.startswith(_PARTICLES, end):
                continue
            for first in range(max(index - _MAX_PIECES + 1, 0), index + 1):
                noun = self._spellings.nouns.get(text[tokens[first][0] : end])
                if noun and (first < last or noun.rank < tokens[index][2].rank):
                    tokens[first : last + 1] = [merged(tokens[first : last + 1], noun)]
                    return

    def _easiest_edits(self, phrase: str, is_spaced: bool) -> tuple[Edit, ...]:
        if not (ranks := self._spellings.of(phrase, is_spaced)):
            return ()
        # Sudachi's own reading competes, unless it is a row of words or begins with a particle.
        own = self._words(phrase, ())
        opens_well = own and (own[0].kind is not Kind.GRAMMAR or own[0].gloss)
        is_one_word = opens_well and all(word.kind is Kind.GRAMMAR for word in own[1:])
        if is_one_word and not is_spaced and not any(word.rank for word in own):
            return ()
        readings = {pieces: self._words(phrase, pieces) for pieces in ranks}
        readings[()] = own if is_one_word else []

        def cost(pieces: tuple[Piece, ...]) -> tuple[int, int, bool, bool, float]:
            words = readings[pieces]
            # The listed rank counts too, or the hard のち would pass as the easy 後 (あと).
            hardness = max(sum(word.rank for word in words), ranks.get(pieces, 0))
            # On a tie Sudachi's word is kept. Among other kana, only its kanji keep it the same.
            is_other = not own or words[0].lemma != own[0].lemma
            is_unusual = bool(pieces) != (is_spaced and not is_hiragana(words[0].lemma))
            return hardness, len(words), is_other, is_unusual, -words[0].zipf

        return tuple(_as_edits(min(filter(readings.get, readings), key=cost, default=())))

    def _words(self, phrase: str, pieces: tuple[Piece, ...]) -> list[Lexeme]:
        rest = phrase[sum(len(kana) for kana, _ in pieces) :]
        text = "".join(usual for _, usual in pieces) + rest
        return [word for _, _, word in self._read(f" {text} ")]


def _as_edits(pieces: tuple[Piece, ...]) -> Iterator[Edit]:
    at = 0
    for kana, usual in pieces:
        # The kana that both spellings end in are left alone, since a token may end among them.
        same = sum(takewhile(bool, map(eq, reversed(kana), reversed(usual))))
        yield at, at + len(kana) - same, usual[: len(usual) - same]
        at += len(kana)
