"""Finds the words of a Japanese text."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from sudachipy import Morpheme

from onlevel_meter.completions import Completion, Spellings
from onlevel_meter.japanese.context import join_affixes, level_by_construction
from onlevel_meter.japanese.grammar import JapaneseGrammar, MorphemeFeatures
from onlevel_meter.japanese.jlpt_list import is_function_word
from onlevel_meter.japanese.jmdict import look_up
from onlevel_meter.japanese.lexicon import JapaneseLexicon
from onlevel_meter.japanese.script import has_japanese, has_kanji, stems
from onlevel_meter.japanese.sudachi import Sudachi, open_dictionary
from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Kind, Lexeme, Pattern, Token
from onlevel_meter.phrases import Phrases
from onlevel_meter.report import Word

_MAX_CACHED_MORPHEMES = 200_000
_MAX_CACHED_LENGTH = 20
_COMPLETIONS = 24
_KANA_SPELLING_SHARE = 0.1


class JapaneseReader:
    def __init__(self, dictionary: str) -> None:
        self._sudachi = Sudachi(open_dictionary(dictionary))
        self._lexicon = JapaneseLexicon(self._sudachi)
        self._grammar = JapaneseGrammar()
        # Reading a morpheme's attributes from Sudachi costs as much as tokenizing it, so the
        # results are cached by the morpheme's dictionary id.
        self._seen: dict[int | tuple[int, str], tuple[Lexeme | None, MorphemeFeatures]] = {}
        self._completions = lru_cache(20_000)(self._find_completions)
        self._phrases = Phrases()
        for entry in self._lexicon.list.phrases.values():
            parts = [lexeme for _, _, lexeme in self._analyse(entry.word)[0]]
            whole = self._lexicon.listed(entry)
            if len(parts) > 1 and (entry.corrected or _is_trusted_phrase(whole, parts)):
                whole.zipf = whole.zipf or min(part.zipf for part in parts)
                whole.reading = whole.reading or entry.word
                is_fixed_expression = parts[-1].kind is Kind.GRAMMAR or not has_kanji(entry.word)
                self._phrases.add(parts, whole, entry.word if is_fixed_expression else "")

    def read(self, text: str) -> tuple[list[Token], list[Pattern]]:
        tokens, ends, all_features = self._analyse(text)
        patterns = self._grammar.find(text, ends, all_features)
        level_by_construction(tokens, patterns)
        return join_affixes(self._phrases.join(text, tokens)), patterns

    def _analyse(self, text: str) -> tuple[list[Token], list[int], list[MorphemeFeatures]]:
        tokens, ends, all_features = [], [], []
        seen = self._seen.get
        for offset, morphemes in self._sudachi.tokenize(text):
            start = offset
            for morpheme in morphemes:
                lexeme, features = seen(morpheme.word_id()) or self._analyse_morpheme(morpheme)
                end = offset + morpheme.end()
                if lexeme and end > start:
                    tokens.append((start, end, lexeme))
                ends.append(end)
                all_features.append(features)
                start = end
        return tokens, ends, all_features

    def _analyse_morpheme(self, morpheme: Morpheme) -> tuple[Lexeme | None, MorphemeFeatures]:
        # Out-of-vocabulary words and numbers share dictionary ids, and the result for Latin letters
        # depends on their case, so these are cached by id and spelling together.
        spelling = morpheme.word_id(), morpheme.surface()
        if found := self._seen.get(spelling):
            return found
        lexeme = self._lexicon.lookup(morpheme)
        found = lexeme, self._grammar.features_of(morpheme)
        if len(self._seen) >= _MAX_CACHED_MORPHEMES:
            self._seen.clear()
        if not morpheme.is_oov() and (not lexeme or has_japanese(lexeme.lemma)):
            self._seen[morpheme.word_id()] = found
        elif len(spelling[1]) <= _MAX_CACHED_LENGTH:
            self._seen[spelling] = found
        return found

    def entry(self, text: str) -> list[Lexeme]:
        words = [lexeme for _, _, lexeme in self.read(text)[0]]
        while len(words) > 1 and words[-1].kind is Kind.GRAMMAR:
            words.pop()
        return words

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
        return map(self._lexicon.listed, sorted(entries))


def _rank(lexeme: Lexeme) -> int:
    return lexeme.rank


def _is_trusted_phrase(whole: Lexeme, parts: list[Lexeme]) -> bool:
    """Whether a multi-morpheme entry of the JLPT lists should be matched as one word.

    Sequences such as 何か and それで also occur by chance, so an entry is used only if it looks
    like an idiom or is easier than its hardest part.
    """
    content = [part for part in parts if part.kind is not Kind.GRAMMAR]
    is_idiom = len(content) > 1 and len(parts) > 2 and bool(has_kanji(whole.lemma))
    return is_idiom or whole.rank < max(map(_rank, parts))
