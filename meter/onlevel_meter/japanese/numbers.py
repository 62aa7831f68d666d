"""Reads numbers and their counters, which Sudachi often splits or sounds wrongly."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product

from onlevel_meter.japanese.lexicon import JapaneseLexicon
from onlevel_meter.japanese.morphemes import Analysis
from onlevel_meter.japanese.numerals import DIGITS, CounterSound, counted, in_kanji, sound_of
from onlevel_meter.japanese.script import has_kanji
from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Kind, Lexeme
from onlevel_meter.tables import entries

# Sudachi's dictionary has some counters with these attached: 日間, 時半, 年生.
SUFFIXES = {"間": "かん", "半": "はん", "目": "め", "生": "せい"}
GROUPS = [*(digit + unit for digit in ("", *DIGITS[1:]) for unit in "十百千万"), "一万"]

_NUMBER = rf"[\d{DIGITS}十百千何] (?:[\d〇{DIGITS}十百千万億]|[,.](?=\d)){{0,30}}+"
# 十分 is also じゅうぶん, "enough". These show that it is ten minutes.
_MINUTES = re.compile(
    r"(?:時|あと|約|いて|[スー車]で|から|まで)\s?十分"
    r"|十分\s?(?:[間後前おご]|[くぐ]らい|ほど|だけ|以[内上]|かか|掛|で(?!す|し|は|あ)|[待歩休遅走過早])"
)
# 何時も is いつも, and 三分の一 is さんぶんのいち.
_NO_COUNTER = re.compile(rf"何時(?:も|か(?!ら)|の間)|.*分の[\d{DIGITS}]")
_FIRST_OF_THE_MONTH = "ついたち"
_NAN = re.compile("何 ?[だでとのなてじ]")


class Numbers:
    def __init__(self, lexicon: JapaneseLexicon) -> None:
        self._lexicon = lexicon
        self._wholes: dict[str, str] = {}
        self._glosses: dict[str, str] = {}
        self._counters: dict[str, tuple[str, Level, CounterSound]] = {}
        for section, entry in entries("japanese/counters.txt"):
            entry, _, gloss = entry.partition("=")
            spellings, reading, *changes = entry.split()
            self._glosses[spellings] = gloss
            if section == "whole":
                self._wholes[spellings] = reading
                continue
            numerals = tuple((each[0], each[1:]) for each in changes if has_kanji(each))
            sound = CounterSound(reading, "".join(c for c in changes if not has_kanji(c)), numerals)
            for spelling in spellings.split("/"):
                self._counters[spelling] = spellings.split("/")[0], Level(section), sound
        counters = "|".join(sorted(self._counters, key=len, reverse=True))
        self._search = re.compile(
            rf"({_NUMBER}) (?: ({counters}) ([{''.join(SUFFIXES)}])? )?", re.VERBOSE
        )
        self._words = lru_cache(20_000)(self._number_and_counter)

    def mark(self, analysis: Analysis) -> None:
        """Replaces the tokens of each number and its counter, in place."""
        for match in self._search.finditer(analysis.text):
            if not self._mark_counted(analysis, match) and not match[1].isascii():
                self._mark_alone(analysis, match)

    def _mark_counted(self, analysis: Analysis, match: re.Match[str]) -> bool:
        text, (start, middle), suffix = analysis.text, match.span(1), ""
        if not match[2] or _NO_COUNTER.match(text, start, match.end() + 2):
            return False
        if not (pieces := analysis.exactly(start, end := match.end(2))):
            pieces, end, suffix = analysis.exactly(start, match.end()), match.end(), match[3]
        if not pieces:
            return False
        is_date = text[max(start - 2, 0) : start].rstrip().endswith("月")
        words = self._words(match[1], match[2], suffix, is_date)
        [(_, _, old), *others] = analysis.tokens[pieces]
        is_enough = match[0] == "十分" and not _MINUTES.search(text, max(start - 4, 0), start + 7)
        if not others and (is_enough or old.kind is Kind.NAME):
            return False
        if not others and old.rank == 0 and old.gloss and words[1:]:
            # It is a listed word, such as 一番 or 何時, and needs only its reading.
            reading = "".join(word.reading for word in words)
            words = (replace(old, reading=reading, furigana=reading),)
        edges = (start, middle, end) if words[1:] else (start, end)
        analysis.tokens[pieces] = list(zip(edges, edges[1:], words, strict=False))
        return True

    def _mark_alone(self, analysis: Analysis, match: re.Match[str]) -> None:
        pieces = analysis.exactly(*match.span(1))
        if pieces and pieces.stop - pieces.start == 1:
            start, end, word = analysis.tokens[pieces.start]
            reading = sound_of(in_kanji(match[1]))
            if match[1] == "何" and not _NAN.match(analysis.text, start):
                reading = "なに"
            if word.rank == 0 and word.level:
                analysis.tokens[pieces] = [(start, end, _sounding(word, reading))]

    def _number_and_counter(
        self, number: str, spelling: str, suffix: str, is_date: bool
    ) -> tuple[Lexeme, ...]:
        """The lexemes of a number and its counter, or of the one word that they make."""
        counter, level, counter_sound = self._counters[spelling]
        kanji, ending = in_kanji(number), SUFFIXES.get(suffix, "")
        sound, reading = counted(sound_of(kanji), kanji[-1], counter_sound)
        whole = (
            _FIRST_OF_THE_MONTH
            if is_date and kanji + counter == "一日"
            else self._wholes.get(kanji + counter)
        )
        if whole or (counter == "月" and sound and number != "何"):
            lemma, whole = kanji + counter + suffix, (whole or sound + reading) + ending
            return (_sounding(Lexeme(lemma, Level.N5, Kind.GRAMMAR, zipf=6), whole),)
        kind = Kind.CONTENT if number == "何" else Kind.GRAMMAR
        lemma = counter + suffix
        listed = self._lexicon.list.words.get(lemma)
        second = Lexeme(
            lemma,
            level,
            Kind.GRAMMAR if counter == "つ" else Kind.CONTENT,
            (lemma, counter, spelling),
            max(self._lexicon.frequencies.zipf(each) for each in (counter, spelling)),
            gloss=self._glosses.get(counter)
            or (listed.gloss if listed and listed.corrected else ""),
        )
        first = Lexeme(number, Level.N5, kind, zipf=6)
        return _sounding(first, sound), _sounding(second, reading + ending)

    def in_kana(self) -> Iterator[tuple[tuple[str, str], ...]]:
        """The last part of each number, alone and with each counter, as (kana, kanji) pieces."""
        yield from (((kana, kanji),) for kanji, kana in self._wholes.items())
        yield ((_FIRST_OF_THE_MONTH, "一日"),)
        numbers = [*DIGITS, *GROUPS, "何"]
        yield from (((sound_of(kanji), kanji),) for kanji in numbers)
        for kanji, (spelling, (counter, level, sound)) in product(numbers, self._counters.items()):
            if spelling == counter and level is Level.N5 and counter != "つ":
                number, reading = counted(sound_of(kanji), kanji[-1], sound)
                for each in {
                    number,
                    number.replace("じゅっ", "じっ"),
                    number.replace("しち", "なな"),
                }:
                    yield (each, kanji), (reading, counter)


@lru_cache(4096)
def _sounding(word: Lexeme, reading: str) -> Lexeme:
    return replace(word, reading=reading, furigana=reading)
