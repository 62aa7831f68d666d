"""The listed words and numbers that a phrase in hiragana could be."""

import re
from collections.abc import Iterator

from onlevel_meter.japanese.lexicon import JapaneseLexicon
from onlevel_meter.japanese.numbers import GROUPS, SUFFIXES, Numbers
from onlevel_meter.japanese.numerals import sound_of
from onlevel_meter.japanese.script import katakana, stems
from onlevel_meter.levels import Level

# What may follow each kind of word. These are kept narrow, or a hard word would pass as an easy one
# with an odd ending: きかん ("period") as 木 + か + ん.
_FINAL = "(?:から|けど|ので|のに|[がかと])?(?:よ?ね|[よの])?"
_COPULA = (
    "(?:(?:な[んの])?(?:です|でした|でしょう)|だ|だった|だろう|なら|なの|なんだ"
    "|(?:では|じゃ)(?:ありません(?:でした)?|(?:ない|なかった)(?:です)?))"
)
_PARTICLE = "(?:だけ|など|[くぐ]らい|ごろ|ずつ|しか)?(?:から|まで|より|とか|[にでへとの])?"
_ENDING = (
    f"(?:ま(?:す|せん|した|しょう).*|[たな](?:い|く|かった)(?:[でだなあとてんの].*|{_FINAL})"
    f"|な(?:ければ|がら|さい).*|[ただ](?:り|ら|ん[でだ].*|{_FINAL})"
    "|[てで](?:[はもねよ]|から|(?:い?[るまなた]|[まみあおしくも].).*)?)"
)
_PLAIN = f"(?:[んの]?です|んだ|でしょう|だろう|の[はがを]?|こと.*|まえに|とき.*)?{_FINAL}"
_FOLLOWERS = {
    "noun": re.compile(
        f"(?:たち|さん)?(?:{_PARTICLE}(?:[はもがをの]|{_COPULA}{_FINAL})?|[やかな]|よ?ね|までに"
        f"|じゃ|する{_PLAIN}|(?:し|でき){_ENDING}|しに)"
    ),
    "verb": re.compile(_PLAIN),
    "verb stem": re.compile(f"(?:ら?れ|さ?せ)*{_ENDING}|に|れ?ば"),
    "adjective stem": re.compile(
        f"(?:い|かった|くない|くなかった){_PLAIN}|く(?:ても?|[あな].+)?|ければ"
    ),
}
_ONLY_ENDINGS = re.compile(f"{_FOLLOWERS['noun'].pattern}|ま(?:す|せん|した|しょう).*|[なた]い")

_LEAD = re.compile(r"(?P<digits>\d+)|(?P<katakana>[ァ-ヺー]+)|[こそあど]の|[おご]")
# Sudachi finds the くん of ゆうとくん only if the name is in katakana.
_BOYS_NAME = re.compile(".{2,4}(?=くん)")
_COUNTED = re.compile("時半|年生|[分日年月]間|[つ人回番日年ジ]目|[時分間日月年]前")
_SUFFIXES = {**SUFFIXES, "前": "まえ"}

Piece = tuple[str, str]
"""Some kana, and their usual spelling."""

# A table maps kana to each word that they spell: its pieces, its key in `_FOLLOWERS` and its rank.
# The garbage collector stops tracking plain tuples, which makes scoring measurably faster.
_Table = dict[str, tuple[tuple[tuple[Piece, ...], str, int], ...]]


def _add(table: _Table, *pieces: Piece, form: str = "noun", rank: int = 0) -> _Table:
    kana = "".join([kana for kana, _ in pieces])
    if (row := (pieces, form, rank)) not in (rows := table.get(kana, ())):
        table[kana] = (*rows, row)
    return table


_AFTER_A_COUNTRY = _add(_add({}, ("じん", "人")), ("ご", "語"))
_AFTER_A_BOYS_NAME = _add({}, ("くん", "くん"))
_GROUPS = {sound_of(kanji): kanji for kanji in GROUPS}
_GROUP = re.compile("|".join(_GROUPS))


class KanaSpellings:
    def __init__(self, lexicon: JapaneseLexicon, numbers: Numbers) -> None:
        self._in_kana = lexicon.list.in_kana
        self._words = _words(lexicon)
        self._numbers, self._counters = _numbers_and_counters(numbers)
        easy = [entry for entry in lexicon.list.readings if entry.level.rank <= Level.N4.rank]
        self.nouns = {
            entry.reading: lexicon.listed(entry)
            for entry in sorted(easy, key=lambda entry: -entry.level.rank)
            if entry.reading[1:] and entry.word[-1] != entry.reading[-1]
        }
        """The easiest N5 or N4 noun with each reading of two kana or more."""

    def of(self, phrase: str, is_spaced: bool) -> dict[tuple[Piece, ...], int]:
        """Each way to spell the start of the phrase, with the rank that its word is listed at."""
        # With no space on either side, え and いえ are interjections, and not 絵 and 家.
        is_interjection = not is_spaced and (not phrase[1:] or phrase in self._in_kana)
        if is_interjection or _ONLY_ENDINGS.fullmatch(phrase):
            return {}
        found: dict[tuple[Piece, ...], int] = {}
        for lead, table in self._openings(phrase):
            start = sum(len(kana) for kana, _ in lead)
            for end in range(len(phrase), start, -1):
                for pieces, form, rank in table.get(phrase[start:end], ()):
                    if _FOLLOWERS[form].fullmatch(phrase, end):
                        found[lead + pieces] = min(rank, found.get(lead + pieces, rank))
        return found

    def _openings(self, phrase: str) -> Iterator[tuple[tuple[Piece, ...], _Table]]:
        """Each thing that may stand before the phrase's word, with the words that may follow it."""
        yield (), self._words
        if lead := _LEAD.match(phrase):
            tables = {"digits": self._counters, "katakana": _AFTER_A_COUNTRY}
            yield ((lead[0], lead[0]),), tables.get(str(lead.lastgroup), self._words)
        if name := _BOYS_NAME.match(phrase):
            yield ((name[0], katakana(name[0])),), _AFTER_A_BOYS_NAME
        groups: tuple[Piece, ...] = ()
        yield groups, self._numbers
        while group := _GROUP.match(phrase):
            groups, phrase = (*groups, (group[0], _GROUPS[group[0]])), phrase[group.end() :]
            yield groups, self._numbers


def _words(lexicon: JapaneseLexicon) -> _Table:
    table: _Table = {}
    for stem in "きこ":
        _add(table, (stem, "来"), form="verb stem")
    for entry in lexicon.list.readings:
        word, kana, rank = entry.word, entry.reading, lexicon.rank(entry)
        for cut, ending, form in _inflections(word, kana) if kana and word != kana else ():
            piece = kana[: len(kana) - cut] + ending, word[: len(word) - cut] + ending
            _add(table, piece, form=form, rank=rank)
    return table


def _numbers_and_counters(numbers: Numbers) -> tuple[_Table, _Table]:
    """The numbers with and without their counters, and the counters alone."""
    counted: _Table = {}
    counters: _Table = {}
    for pieces in numbers.in_kana():
        last = pieces[-1][1][-1]
        suffixes = [(kana, each) for each, kana in _SUFFIXES.items() if _COUNTED.match(last + each)]
        for each in (pieces, *((*pieces, suffix) for suffix in suffixes)):
            _add(counted, *each)
            if pieces[1:]:
                _add(counters, *each[1:])
    return counted, counters


def _inflections(word: str, kana: str) -> Iterator[tuple[int, str, str]]:
    """For each form that the word may have: how many kana go, which come, and its name."""
    last = word[-1] if word[-1] == kana[-1] and kana[1:] else ""
    if last == "い":
        yield 1, "", "adjective stem"
    if not last or last not in "うくぐすつぬぶむる":
        yield 0, "", "noun"
        return
    yield 0, "", "verb"
    for stem in stems(word)[1:]:
        yield 1, stem[-1], "verb stem"
    if last == "る":
        yield 1, "", "verb stem"
