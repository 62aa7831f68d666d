"""The lemma and level of a Japanese morpheme."""

import re
from dataclasses import replace

from sudachipy import Morpheme, SplitMode

from onlevel_meter.english.wordnet import names_a_thing
from onlevel_meter.frequency import Frequencies, rank_by_frequency
from onlevel_meter.japanese.jlpt_list import JlptEntry, JlptList, is_function_word
from onlevel_meter.japanese.jmdict import look_up
from onlevel_meter.japanese.script import (
    has_japanese,
    has_kanji,
    is_hiragana,
    is_katakana,
)
from onlevel_meter.japanese.sudachi import Sudachi, furigana
from onlevel_meter.levels import Language, Level
from onlevel_meter.lexeme import Kind, Lexeme
from onlevel_meter.tables import entries

_LEVELS = Language.JAPANESE.levels

# Each tuple holds the minimum Zipf frequency for each level from N5 to N2. No word is as frequent
# as _UNREACHABLE, so frequency alone never puts a word at N5 or N4.
_UNREACHABLE = 9.0
_UNLISTED_FLOORS = (_UNREACHABLE, _UNREACHABLE, 4.7, 4.0)
_LOANWORD_FLOORS = (_UNREACHABLE, _UNREACHABLE, 4.0, 3.3)
_LISTED_FLOORS = (_UNREACHABLE, _UNREACHABLE, 4.9, 4.5)
# Learners are assumed to guess a loanword that has the first Zipf frequency, or one that has the
# second and names something to be seen: ホットドッグ, but not コンプライアンス.
_GUESSABLE_FLOOR, _THING_FLOOR = 3.3, 3.0
# These affixes do not make a word harder: お名前, 子供たち, 日本人.
_PREFIXES = {"御"}
_SUFFIXES = {"さん", "達", "ちゃん"}
_AFTER_A_PLACE = {"人", "語"}
# These act as function words, although Sudachi does not tag them as particles or auxiliaries.
_GRAMMAR_WORDS = {"お", "さん", "する", "いる", "ある", "ない", "つ", "くださる"}


class JapaneseLexicon:
    def __init__(self, sudachi: Sudachi) -> None:
        self.frequencies = Frequencies(Language.JAPANESE)
        self.list = JlptList(sudachi)
        self.function_words = {
            word: Level(level) for level, word in entries("japanese/function_words.txt")
        }

    def lookup(self, morpheme: Morpheme) -> Lexeme | None:
        """The morpheme's lexeme, or None for punctuation and whitespace."""
        word = self._lookup(morpheme)
        if word and has_japanese(word.lemma) and not morpheme.is_oov():
            word.furigana = furigana(morpheme)
        return word

    def _lookup(self, morpheme: Morpheme) -> Lexeme | None:
        written, (major, minor, *_) = morpheme.dictionary_form(), morpheme.part_of_speech()
        if minor == "数詞" and written != "何":
            return Lexeme(written, Level.N5, Kind.GRAMMAR, zipf=6)
        if not any(map(str.isalpha, written)) or minor == "ＡＡ":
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
                written, None, Kind.NAME, zipf=4.5, reading=furigana(morpheme), is_noun=True
            )
        word = self.listed(entry, morpheme) if entry else self._unlisted(morpheme)
        word.keys = tuple(dict.fromkeys(word.keys + _spellings(morpheme)))
        word.takes_suru = morpheme.part_of_speech()[2].startswith("サ変")
        word.is_noun = major == "名詞"
        return word

    def rank(self, entry: JlptEntry) -> int:
        # Frequency makes no word easier than N3.
        if entry.corrected or entry.level.rank <= Level.N3.rank:
            return entry.level.rank
        floors = _LOANWORD_FLOORS if is_katakana(entry.word) else _LISTED_FLOORS
        return min(entry.level.rank, rank_by_frequency(self.frequencies.zipf(entry.word), floors))

    def listed(self, entry: JlptEntry, morpheme: Morpheme | None = None) -> Lexeme:
        zipf = max(self.frequencies.zipf(entry.word), self._zipf(morpheme) if morpheme else 0)
        reading = entry.reading
        # The list's reading is the lemma's, which 良かった (よ, not い) does not share. A potential
        # verb such as 話せる has a dictionary form of its own, but the lemma 話す.
        ending = morpheme.dictionary_form()[-2:] if morpheme else ""
        if morpheme and (
            entry.word.endswith(ending) or morpheme.normalized_form().endswith(ending)
        ):
            reading = furigana(morpheme.dictionary_form_morpheme())
        kind = Kind.GRAMMAR if entry.word in _GRAMMAR_WORDS else _kind(entry.word, zipf)
        return Lexeme(
            entry.word, _LEVELS[self.rank(entry)], kind, (), zipf, reading, gloss=entry.gloss
        )

    def _unlisted(self, morpheme: Morpheme) -> Lexeme:
        lemma, zipf = morpheme.normalized_form(), self._zipf(morpheme)
        if morpheme.is_oov() and not (zipf and is_katakana(lemma)):
            return Lexeme(lemma, None, Kind.UNRECOGNISED)
        rank = rank_by_frequency(zipf, _LOANWORD_FLOORS if is_katakana(lemma) else _UNLISTED_FLOORS)
        pieces = list(morpheme.split(SplitMode.A, add_single=False))
        if parts := [part for part in map(self.lookup, _without_affixes(pieces)) if part]:
            if len(parts) == 1 and parts[0].level and parts[0].rank <= rank:
                return replace(parts[0], keys=(lemma, *parts[0].keys))
            # A compound is at most one level above its hardest part. The extra level is there
            # because a learner who knows 図書 and 館 may still not know 図書館.
            rank = min(rank, max(part.rank for part in parts) + (len(parts) > 1))
            zipf = zipf or max(0, min(part.zipf for part in parts) - 1)
        reading = furigana(morpheme.normalized_form_morpheme())
        # Sudachi normalises some words to kanji that are rarely written (御勧め), so the kana
        # spelling becomes the lemma if it is far more frequent. Readings of up to three kana are
        # excluded because many words share them.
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
        """Whether the morpheme is a proper noun.

        Sudachi's tag is not enough, because it also finds rare names in Chinese text and in hard
        words spelled in kana. A short name must therefore be frequent too.
        """
        if morpheme.part_of_speech()[1] != "固有名詞" or morpheme.is_oov():
            return False
        written = morpheme.dictionary_form()
        if is_hiragana(written) and morpheme.part_of_speech()[2] == "一般":
            return False
        return len(written) > 2 or self.frequencies.zipf(written) >= (2.0 if written[1:] else 4.0)


def _kind(lemma: str, zipf: float) -> Kind:
    """Tells common loanwords from other content words.

    A native word in katakana is not mistaken for a loanword, because its lemma is normalised:
    ケイザイ arrives here as 経済.
    """
    is_guessable = is_katakana(lemma) and zipf >= _THING_FLOOR
    if is_guessable and zipf < _GUESSABLE_FLOOR:
        english = re.findall("[a-z]+", look_up(lemma).lower().partition(";")[0])
        is_guessable = bool(english) and names_a_thing(english[-1])
    return Kind.LOANWORD if is_guessable else Kind.CONTENT


def _without_affixes(pieces: list[Morpheme]) -> list[Morpheme]:
    if pieces and pieces[0].normalized_form() in _PREFIXES:
        pieces = pieces[1:]
    if len(pieces) > 1:
        last, is_place = pieces[-1].normalized_form(), pieces[-2].part_of_speech()[2] == "地名"
        if last in _SUFFIXES or (is_place and last in _AFTER_A_PLACE):
            return pieces[:-1]
    return pieces


def _foreign(morpheme: Morpheme) -> Lexeme:
    """The lexeme for a word that is not in Japanese script.

    A short acronym, a unit or a known name in Latin letters is treated as a name. Any other word
    has no level, so it is missed.
    """
    written = morpheme.surface()
    is_latin = written.isascii() or "Ａ" <= written[0] <= "ｚ"
    is_acronym = written.isupper() and len(written) <= 4
    is_name = morpheme.part_of_speech()[1] == "固有名詞" and not morpheme.is_oov()
    is_unit = morpheme.part_of_speech()[2] == "助数詞可能" and len(written) <= 2
    if is_latin and (is_acronym or is_unit or (is_name and not written.islower())):
        return Lexeme(written, None, Kind.GUESSED_NAME, zipf=4)
    return Lexeme(written.lower(), None, Kind.UNRECOGNISED)


def _spellings(morpheme: Morpheme) -> tuple[str, ...]:
    """The spellings that a word list may have for this morpheme.

    The inflected spelling is among them because Sudachi takes the noun 続き, alone, for a verb.
    """
    inflected = [morpheme.surface()] if morpheme.surface()[1:] else []
    return morpheme.normalized_form(), morpheme.dictionary_form(), *inflected
