"""Finds the words of a Japanese text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from onlevel_meter.completions import Completion, Spellings
from onlevel_meter.japanese.context import join_affixes, level_by_construction
from onlevel_meter.japanese.grammar import JapaneseGrammar
from onlevel_meter.japanese.jlpt_list import is_function_word
from onlevel_meter.japanese.jmdict import look_up
from onlevel_meter.japanese.kana import Kana
from onlevel_meter.japanese.kana_spellings import KanaSpellings
from onlevel_meter.japanese.lexicon import JapaneseLexicon
from onlevel_meter.japanese.morphemes import Analyser, Analysis
from onlevel_meter.japanese.names import mark_names
from onlevel_meter.japanese.non_words import mark_non_words
from onlevel_meter.japanese.numbers import Numbers
from onlevel_meter.japanese.script import has_kanji, stems
from onlevel_meter.japanese.sudachi import Sudachi, open_dictionary
from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Kind, Lexeme, Pattern, Token
from onlevel_meter.phrases import GAP, Phrases
from onlevel_meter.report import Word

_COMPLETIONS = 24
_KANA_SPELLING_SHARE = 0.1
# Word lists put a tilde where a phrase takes other words, as in 〜を〜に入れる.
_PLACEHOLDER = re.compile(r"[〜～~…]+")


class JapaneseReader:
    def __init__(self, dictionary: str) -> None:
        self._sudachi = Sudachi(open_dictionary(dictionary))
        self._lexicon = JapaneseLexicon(self._sudachi)
        self._grammar = JapaneseGrammar()
        self._analyser = Analyser(self._sudachi, self._lexicon, self._grammar)
        self._numbers = Numbers(self._lexicon)
        self._kana = Kana(KanaSpellings(self._lexicon, self._numbers), self._as_spelled)
        self._completions = lru_cache(20_000)(self._find_completions)
        self._words = lru_cache(16)(lambda text: [word for *_, word in self.read(text + "\n")[0]])
        self._phrases = Phrases()
        for entry in self._lexicon.list.phrases.values():
            parts = [lexeme for _, _, lexeme in self._analyse(entry.word).tokens]
            whole = self._lexicon.listed(entry)
            if len(parts) > 1 and (entry.corrected or _is_trusted_phrase(whole, parts)):
                whole.zipf = whole.zipf or min(part.zipf for part in parts)
                is_fixed_expression = parts[-1].kind is Kind.GRAMMAR or not has_kanji(entry.word)
                self._phrases.add(parts, whole, entry.word if is_fixed_expression else "")

    def read(self, text: str) -> tuple[list[Token], list[Pattern]]:
        respelled = self._kana.respell(text)
        analysis = self._analyse(respelled.text)
        self._kana.join_split_nouns(analysis)
        patterns = self._grammar.find(respelled.text, analysis.ends, analysis.features)
        level_by_construction(analysis.tokens, patterns)
        tokens = join_affixes(self._phrases.join(respelled.text, analysis.tokens))
        return respelled.traced(tokens), respelled.traced(patterns)

    def _as_spelled(self, text: str) -> list[Token]:
        return self._phrases.join(text, self._analyse(text).tokens)

    def _analyse(self, text: str) -> Analysis:
        analysis = self._analyser.analyse(text)
        self._numbers.mark(analysis)
        mark_names(analysis, self._sudachi)
        mark_non_words(analysis)
        return analysis

    def entry(self, text: str) -> list[Lexeme]:
        words = list(self._words(text))
        while len(words) > 1 and words[-1].kind is Kind.GRAMMAR:
            words.pop()
        return words

    def forms(self, entry: str) -> list[list[Lexeme]]:
        pieces = [piece for piece in _PLACEHOLDER.split(entry.strip()) if self._words(piece)]
        if len(pieces) != 1:
            parts = [part for piece in pieces for part in (GAP, *self._words(piece))][1:]
            return [parts] if parts else []
        [text] = pieces
        words, stem = self._words(text), self.entry(text)
        forms = [words]
        # Out of context Sudachi may misread a word: うなる as う + なる, and 眺め as a verb.
        is_lemma = [word.lemma for word in words] == [text]
        headwords = [] if is_lemma else self._analyser.headwords(text)
        if headwords and (words[1:] or all(w.lemma != words[0].lemma for w in headwords)):
            is_inflected = not words[1:] and text in words[0].keys
            forms = [headwords[:1]] + forms * (not is_inflected)
        elif stem != words and not look_up(text):
            # It is an inflection such as 諦めました, and not a word of its own such as 思わず.
            forms = [stem] + forms * any(word.rank for word in words[len(stem) :])
        # In a sentence, Sudachi may take the same spelling for another word.
        first = forms[0][0]
        is_keyed = not forms[0][1:] and first.keys[0] == text
        return forms if is_keyed else [*forms, [replace(first, keys=(text,))]]

    def spellings(self, entry: str, last: Lexeme) -> Iterable[str]:
        return {*stems(entry), *stems(last.lemma), last.reading or entry}

    def completions(self, fragment: str) -> Sequence[Completion]:
        if fragment[0] in "おご" and has_kanji(fragment[1:2]):
            return self._completions(fragment) + self._completions(fragment[1:])
        return self._completions(fragment)

    def _find_completions(self, fragment: str) -> list[Completion]:
        spellings, listed = self._spellings
        found = []
        for word in spellings.likeliest(fragment, _COMPLETIONS):
            meanings = [listed[word]] if word in listed else []
            if words := self.read(word)[0]:
                meanings.append(max((lexeme for _, _, lexeme in words), key=_rank))
            # The spelling may also be a function word that Sudachi recognises only in context:
            # alone, まし is a noun, but after a verb it is a form of ます.
            endings = filter(is_function_word, self._sudachi.entries(word))
            meanings += filter(None, map(self._lexicon.lookup, endings))
            if meanings:
                found.append((min(meanings, key=_rank), spellings.weights[word]))
        return found

    @cached_property
    def _spellings(self) -> tuple[Spellings, dict[str, Lexeme]]:
        """The spellings that a fragment can complete to, and the JLPT word for each that has one.

        They are wordfreq's common words, plus every inflected stem and kana spelling of the words
        on the JLPT lists.
        """
        weights = self._lexicon.frequencies.commoner_than(3.0)
        listed: dict[str, Lexeme] = {}
        for word in sorted(self.listed(), key=_rank):
            weight = 10 ** (max(word.zipf, 4) - 9) * _KANA_SPELLING_SHARE
            for spelling in {word.lemma, word.reading}:
                forms = stems(spelling) if word.lemma[-1] == word.reading[-1:] else [spelling]
                for form in forms:
                    listed.setdefault(form, word)
                    weights.setdefault(form, weight / len(forms))
        return Spellings(weights), listed

    def define(self, word: Word, text: str, context: frozenset[str]) -> str:
        if word.gloss.startswith("〜"):
            # A gloss that starts with 〜 names the construction that the word is part of. The
            # construction is looked up, because the word's own meaning would mislead.
            return ": ".join(filter(None, [word.gloss, look_up(word.gloss[1:])]))
        is_grammar = word.lemma in self._lexicon.function_words
        if word.gloss and word.level in (Level.N5, Level.N4) and not is_grammar:
            return word.gloss
        # Above N4, the JLPT lists often give a homograph's meaning: 人気 as "sign of life".
        return look_up(word.lemma, word.reading, is_grammar) or word.gloss

    def listed(self) -> Iterable[Lexeme]:
        entries = {*self._lexicon.list.words.values(), *self._lexicon.list.phrases.values()}
        return sorted(map(self._lexicon.listed, sorted(entries)), key=lambda word: -word.zipf)


def _rank(lexeme: Lexeme) -> int:
    return lexeme.rank


def _is_trusted_phrase(whole: Lexeme, parts: list[Lexeme]) -> bool:
    """Whether a multi-morpheme entry of the JLPT lists should be matched as one word.

    Sequences such as 何か and それで also occur by chance, so an entry is used only if it looks
    like an idiom or is easier than its hardest part.
    """
    # A number and its counter, such as 一日, are read by their context.
    if parts[0].lemma[0].isnumeric() and len(parts) == 2:
        return False
    content = [part for part in parts if part.kind is not Kind.GRAMMAR]
    is_idiom = len(content) > 1 and len(parts) > 2 and bool(has_kanji(whole.lemma))
    return is_idiom or whole.rank < max(map(_rank, parts))
