"""The lemma and level of a Japanese morpheme."""

from dataclasses import replace

from sudachipy import Morpheme, SplitMode

from onlevel_meter.frequency import Frequencies, rank_by_frequency
from onlevel_meter.japanese.jlpt_list import JlptEntry, JlptList, is_function_word
from onlevel_meter.japanese.script import (
    has_japanese,
    has_kanji,
    hiragana,
    is_hiragana,
    is_katakana,
)
from onlevel_meter.japanese.sudachi import Sudachi
from onlevel_meter.levels import Language, Level
from onlevel_meter.lexeme import Kind, Lexeme
from onlevel_meter.tables import entries

_LEVELS = Language.JAPANESE.levels

# The least Zipf frequency for each level from N5 to N2. Frequency alone makes no beginner's word.
_NEVER = 9.0
_UNLISTED_FLOORS = (_NEVER, _NEVER, 4.7, 4.0)
_LOANWORD_FLOORS = (_NEVER, _NEVER, 4.0, 3.3)
_LISTED_FLOORS = (_NEVER, _NEVER, 4.9, 4.5)
_GUESSABLE_FLOOR = 3.0
# Affixes that leave a word as easy as it was: お名前, 子供たち, 日本人.
_PREFIXES = {"御"}
_SUFFIXES = {"さん", "達", "ちゃん"}
_AFTER_A_PLACE = {"人", "語"}
# Not particles or auxiliaries to Sudachi, but they serve as such.
_GRAMMAR_WORDS = {"お", "さん", "する", "いる", "ある", "ない", "つ", "くださる"}

# Sudachi prefers the formal ones: わたくし, あす, にっぽん.
_EVERYDAY_READINGS = {"私": "わたし", "明日": "あした", "日本": "にほん", "日本人": "にほんじん"}


class JapaneseLexicon:
    def __init__(self, sudachi: Sudachi) -> None:
        self.frequencies = Frequencies(Language.JAPANESE)
        self.list = JlptList(sudachi)
        self.function_words = {
            word: Level(level) for level, word in entries("japanese/function_words.txt")
        }

    def lookup(self, morpheme: Morpheme) -> Lexeme | None:
        """None for punctuation and space."""
        written, (major, minor, *_) = morpheme.dictionary_form(), morpheme.part_of_speech()
        if minor == "数詞" and written != "何":
            return Lexeme(written, Level.N5, Kind.GRAMMAR, zipf=6)
        if not any(character.isalpha() for character in written) or minor == "ＡＡ":
            return None
        if not has_japanese(written):
            return None if major == "補助記号" and written == "ー" else _foreign(morpheme)
        if is_function_word(morpheme):
            level = self.function_words.get(written.rstrip("ーぁぃぅぇぉっ"), Level.N2)
            return Lexeme(written, level, Kind.GRAMMAR, zipf=6.5 - level.rank / 2, reading=written)
        if major == "補助記号" and not has_kanji(written):
            return None
        entry = self.list.find(morpheme)
        if self._is_name(morpheme) and not (entry and entry.level is Level.N5):
            return Lexeme(
                written, None, Kind.NAME, zipf=4.5, reading=_reading(morpheme), is_noun=True
            )
        word = self.listed(entry, morpheme) if entry else self._unlisted(morpheme)
        word.takes_suru = morpheme.part_of_speech()[2].startswith("サ変")
        word.is_noun = major == "名詞"
        return word

    def listed(self, entry: JlptEntry, morpheme: Morpheme | None = None) -> Lexeme:
        zipf = max(self.frequencies.zipf(entry.word), self._zipf(morpheme) if morpheme else 0)
        rank = entry.level.rank
        if not entry.corrected:
            floors = _LOANWORD_FLOORS if is_katakana(entry.word) else _LISTED_FLOORS
            rank = min(rank, rank_by_frequency(self.frequencies.zipf(entry.word), floors))
        reading = _reading(morpheme) if morpheme and _is_uninflected(morpheme) else entry.reading
        keys = (entry.word, morpheme.normalized_form()) if morpheme else ()
        kind = Kind.GRAMMAR if entry.word in _GRAMMAR_WORDS else _kind(entry.word, zipf)
        return Lexeme(entry.word, _LEVELS[rank], kind, keys, zipf, reading, entry.gloss)

    def _unlisted(self, morpheme: Morpheme) -> Lexeme:
        lemma, zipf = morpheme.normalized_form(), self._zipf(morpheme)
        if morpheme.is_oov() and not (zipf and is_katakana(lemma)):
            return Lexeme(lemma, None)
        rank = rank_by_frequency(zipf, _LOANWORD_FLOORS if is_katakana(lemma) else _UNLISTED_FLOORS)
        pieces = list(morpheme.split(SplitMode.A, add_single=False))
        if parts := [part for part in map(self.lookup, _without_affixes(pieces)) if part]:
            if len(parts) == 1 and parts[0].level and parts[0].rank <= rank:
                return replace(parts[0], keys=(lemma, *parts[0].keys))
            # Knowing 図書 and 館 is not yet knowing 図書館.
            rank = min(rank, max(part.rank for part in parts) + (len(parts) > 1))
            zipf = zipf or max(0, min(part.zipf for part in parts) - 1)
        reading = _reading(morpheme.normalized_form_morpheme())
        # Sudachi normalises to kanji that nobody writes: 御勧め. Shorter readings are ambiguous.
        if len(reading) > 3 and self.frequencies.zipf(reading) > self.frequencies.zipf(lemma) + 1:
            lemma = reading
        return Lexeme(lemma, _LEVELS[rank], _kind(lemma, zipf), zipf=zipf, reading=reading)

    def _zipf(self, morpheme: Morpheme) -> float:
        written = morpheme.dictionary_form()
        zipf = self.frequencies.zipf(morpheme.normalized_form())
        # Short kana spellings are frequent only because they stand for many words.
        if len(written) > 2 or has_kanji(written):
            zipf = max(zipf, self.frequencies.zipf(written))
        return zipf

    def _is_name(self, morpheme: Morpheme) -> bool:
        """Sudachi also finds rare names in Chinese and in hard words spelled in kana."""
        if morpheme.part_of_speech()[1] != "固有名詞" or morpheme.is_oov():
            return False
        written = morpheme.dictionary_form()
        if is_hiragana(written) and morpheme.part_of_speech()[2] == "一般":
            return False
        return len(written) > 2 or self.frequencies.zipf(written) >= (2.0 if written[1:] else 4.0)


def _kind(lemma: str, zipf: float) -> Kind:
    """The lemma is normalised, so ケイザイ is no loanword: it is 経済."""
    return Kind.LOANWORD if is_katakana(lemma) and zipf >= _GUESSABLE_FLOOR else Kind.CONTENT


def _without_affixes(pieces: list[Morpheme]) -> list[Morpheme]:
    if pieces and pieces[0].normalized_form() in _PREFIXES:
        pieces = pieces[1:]
    if len(pieces) > 1:
        last, is_place = pieces[-1].normalized_form(), pieces[-2].part_of_speech()[2] == "地名"
        if last in _SUFFIXES or (is_place and last in _AFTER_A_PLACE):
            return pieces[:-1]
    return pieces


def _foreign(morpheme: Morpheme) -> Lexeme:
    """Letters of another script pass only as an initial, an acronym or a known name."""
    written = morpheme.surface()
    is_latin = written.isascii() or "Ａ" <= written[0] <= "ｚ"
    is_acronym = written.isupper() and len(written) <= 4
    is_name = morpheme.part_of_speech()[1] == "固有名詞" and not morpheme.is_oov()
    is_unit = morpheme.part_of_speech()[2] == "助数詞可能" and len(written) <= 2
    if is_latin and (is_acronym or is_unit or (is_name and not written.islower())):
        return Lexeme(written, None, Kind.GUESSED_NAME, zipf=4)
    return Lexeme(written.lower(), None)


def _is_uninflected(morpheme: Morpheme) -> bool:
    conjugation: str = morpheme.part_of_speech()[4]
    return conjugation == "*"


def _reading(morpheme: Morpheme) -> str:
    return _EVERYDAY_READINGS.get(morpheme.surface()) or hiragana(morpheme.reading_form())
