"""Splits a text into morphemes, and gives each its lexeme and what the rules need to know of it."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from sudachipy import Morpheme

from onlevel_meter.japanese.grammar import JapaneseGrammar, MorphemeFeatures
from onlevel_meter.japanese.jlpt_list import is_function_word
from onlevel_meter.japanese.lexicon import JapaneseLexicon
from onlevel_meter.japanese.script import has_japanese, is_hiragana
from onlevel_meter.japanese.sudachi import Sudachi
from onlevel_meter.lexeme import Kind, Lexeme, Token

_MAX_CACHED_MORPHEMES = 200_000
_MAX_CACHED_LENGTH = 20
_TITLES = {"さん": "S", "様": "S", "ちゃん": "C", "君": "C"}
# These have irregular stems: くださいます, いらして.
_POLITE_VERBS = {"下さる", "為さる", "いらっしゃる", "仰る", "御座る"}
_ENDINGS = {"助動詞-マス": "M", "助動詞-タ": "T", "助動詞-ナイ": "N"}

_Facts = tuple[Lexeme | None, MorphemeFeatures, str]


@dataclass(slots=True)
class Analysis:
    text: str
    tokens: list[Token]
    ends: list[int]
    """The end of each morpheme. These, unlike the tokens, include punctuation and spaces."""
    features: list[MorphemeFeatures]
    tags: str
    """Two characters for each morpheme, so that a rule about neighbours is one regex search.

    The first says what it is: M ます, T た or て, N ない, X another ending, S さん or 様,
    C ちゃん or 君, P a rare name, K a hard word in hiragana, and - anything else. The second is its
    form: a 書か, o 書い, r 書き, i a stem that takes any ending (食べ), u 書く, and . anything
    else. A space is __.
    """

    def span(self, tags: re.Match[str]) -> tuple[int, int]:
        """The span of text that a match in `tags` covers."""
        first, last = tags.start() // 2, (tags.end() - 1) // 2
        return self.ends[first - 1] if first else 0, self.ends[last]

    def within(self, start: int, end: int) -> slice:
        """The tokens that start in this span."""
        return slice(bisect_left(self.tokens, (start,)), bisect_left(self.tokens, (end,)))

    def exactly(self, start: int, end: int) -> slice | None:
        """The tokens that make up this span, unless it cuts through one."""
        found = self.within(start, end)
        tokens = self.tokens[found]
        return found if tokens and (tokens[0][0], tokens[-1][1]) == (start, end) else None


class Analyser:
    def __init__(
        self, sudachi: Sudachi, lexicon: JapaneseLexicon, grammar: JapaneseGrammar
    ) -> None:
        self._sudachi, self._lexicon, self._grammar = sudachi, lexicon, grammar
        # Reading a morpheme's attributes from Sudachi costs as much as tokenizing it, so the
        # results are cached by the morpheme's dictionary id.
        self._seen: dict[int | tuple[int, str], _Facts] = {}

    def analyse(self, text: str) -> Analysis:
        tokens, ends, all_features, tags = [], [], [], []
        seen = self._seen.get
        for offset, morphemes in self._sudachi.tokenize(text):
            start = offset
            for morpheme in morphemes:
                lexeme, features, tag = seen(morpheme.word_id()) or self._facts(morpheme)
                end = offset + morpheme.end()
                if lexeme and end > start:
                    tokens.append((start, end, lexeme))
                ends.append(end)
                all_features.append(features)
                tags.append(tag)
                start = end
        return Analysis(text, tokens, ends, all_features, "".join(tags))

    def headwords(self, spelling: str) -> list[Lexeme]:
        """The content words of Sudachi's dictionary whose dictionary form is spelled so."""
        entries = (m for m in self._sudachi.entries(spelling) if m.dictionary_form() == spelling)
        words = (self._facts(each)[0] for each in entries if not is_function_word(each))
        return [word for word in words if word and word.level]

    def _facts(self, morpheme: Morpheme) -> _Facts:
        # Out-of-vocabulary words and numbers share dictionary ids, and the result for Latin letters
        # depends on their case, so these are cached by id and spelling together.
        spelling = morpheme.word_id(), morpheme.surface()
        if found := self._seen.get(spelling[0]) or self._seen.get(spelling):
            return found
        lexeme = self._lexicon.lookup(morpheme)
        found = lexeme, self._grammar.features_of(morpheme), _tag(morpheme, lexeme)
        if len(self._seen) >= _MAX_CACHED_MORPHEMES:
            self._seen.clear()
        is_entry = not morpheme.is_oov() and (not lexeme or has_japanese(lexeme.lemma))
        if is_entry or found[2] == "__":
            self._seen[morpheme.word_id()] = found
        elif len(spelling[1]) <= _MAX_CACHED_LENGTH:
            self._seen[spelling] = found
        return found


def _tag(morpheme: Morpheme, word: Lexeme | None) -> str:
    major, minor, detail, _, conjugation, form = morpheme.part_of_speech()
    if major == "空白":
        return "__"
    normal, what = morpheme.normalized_form(), "-"
    if major == "助動詞" or minor == "接続助詞" or normal in ("たり", "だり"):
        what = "T" if morpheme.surface() == "て" else _ENDINGS.get(conjugation, "X")
    elif major == "接尾辞" and normal in _TITLES:
        what = _TITLES[normal]
    elif detail == "人名" and word and word.rank > 1 and morpheme.surface()[1:]:
        what = "P"
    elif word and word.rank > 1 and word.kind is not Kind.GRAMMAR:
        what = "K" if is_hiragana(morpheme.surface()) else "-"
    return what + _form(normal, major, conjugation, form)


def _form(normal: str, major: str, conjugation: str, form: str) -> str:
    if major == "動詞" and conjugation.startswith("五段") and normal not in _POLITE_VERBS:
        if form == "未然形-一般":
            return "a"
        if form.startswith("連用形") and conjugation != "五段-サ行":
            return "r" if form == "連用形-一般" else "o"
    # Sudachi takes some stems, such as the potential 書け, for imperatives.
    if form.startswith(("連用形", "未然形", "命令形")):
        return "i"
    return "u" if major == "動詞" and form.startswith(("終止形", "連体形")) else "."
