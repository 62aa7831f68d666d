"""Finds the column that holds the words."""

import re
import unicodedata
from enum import Enum
from functools import cache
from itertools import islice

from cefrpy import CEFRAnalyzer

from onlevel_importers.entries import HIRAGANA, KANJI, visible_lines, words_in
from onlevel_importers.questions import AmbiguousColumn, Choice
from onlevel_importers.sheet import Sheet, cell
from onlevel_importers.tables import Row
from onlevel_meter.levels import Language

_SAMPLE_ROWS = 100
_MAX_COLUMNS = 200
_LABEL = re.compile(r"(un)?known|noun|verb|adj(ective)?|adv(erb)?|n|v|[abc][12]|.{0,3}詞")

_Sample = list[list[str] | None]
"""What `words_in` finds in one column of the sampled rows."""


class ColumnRole(Enum):
    """What a column holds, judged by its header. Each value is a regex for that role's headers."""

    WORD = (
        "(target ?|key ?)?words?|head ?word|expression|vocab(ulary)?( ?(word|kanji))?|term|lemma"
        "|kanji|spelling|単語|英単語|語彙|表現|漢字|見出し語?|言葉"
    )
    SIDE = "front|back|question|answer|english|japanese|英語|日本語|表面|裏面"
    READING = r"(\w+ )?(reading|kana|hiragana|furigana)|読み方?|よみ|ふりがな|ひらがな|かな"
    MEANING = r"(\w+ )?(meaning|definition|translation|gloss)s?|意味|訳"
    STATUS = "status|known"
    OTHER = (
        r"(example|sentence|note|comment|tag|synonym|antonym)s?( \w+)?|pos|part of speech|level"
        "|cefr|jlpt|lesson|id|guid|audio|romaji|ipa|pronunciation|例文|品詞|レベル|メモ"
    )


def role_of(name: str) -> ColumnRole | None:
    plain = " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name[:99]).lower()))
    return next((role for role in ColumnRole if re.fullmatch(role.value, plain)), None)


def column_with(role: ColumnRole, sheet: Sheet) -> int | None:
    return next((i for i, name in enumerate(sheet.names) if role_of(name) is role), None)


def word_columns(sheet: Sheet, language: Language, field: str | None) -> list[int]:
    """The columns to try in each row, in order. Empty if the sheet has no such words."""
    rows = [row for row in sheet.rows if row.number not in sheet.left_out]
    rows = rows[:: len(rows) // _SAMPLE_ROWS + 1]
    width = min(max((len(row.cells) for row in rows), default=0), _MAX_COLUMNS)
    if field and (named := named_column(sheet, field)) is not None:
        return [named]
    if width == 1:
        return [0]

    samples = {i: [words_in(cell(row, i), language) for row in rows] for i in range(width)}
    roles = dict(enumerate(map(role_of, sheet.names)))
    filled = [sum(bool(cell(row, i)) for row in rows) for i in range(width)]
    columns = [i for i, sample in samples.items() if _holds_words(sample, filled[i])]
    columns = [
        i for i in columns if roles.get(i) is ColumnRole.WORD or not _holds_labels(samples[i])
    ]
    readings = [i for i in columns if roles.get(i) is ColumnRole.READING]
    columns = (
        [i for i in columns if roles.get(i) is ColumnRole.WORD]
        or [i for i in columns if roles.get(i) in (None, ColumnRole.SIDE)]
        or [i for i in columns if roles.get(i) is ColumnRole.MEANING and not readings]
    )
    if len(columns) > 1:
        if language is Language.ENGLISH:
            columns = _english_headwords(columns, samples)
        columns.sort(key=lambda i: -_count(samples[i], KANJI))
        first = samples[columns[0]]
        if not all(_is_secondary_column(first, samples[i]) for i in columns[1:]):
            where = f" of note type {sheet.note_type!r}" if sheet.note_type else ""
            message = f"more than one column{where} could hold the words"
            raise AmbiguousColumn(message, column_choices(sheet, columns))
    return columns + readings


def named_column(sheet: Sheet, field: str) -> int | None:
    """The column with this name, in any letter case, or with this number from 1."""
    names = [name.casefold() for name in sheet.names]
    if field.casefold() in names:
        return names.index(field.casefold())
    width = max((len(row.cells) for row in sheet.rows), default=0)
    return int(field) - 1 if field in map(str, range(1, width + 1)) else None


def _holds_words(sample: _Sample, filled: int) -> bool:
    """Whether a column holds words, rather than sentences or glosses that quote a few words."""
    return sum(map(bool, sample)) > max(sample.count([]), filled / 5)


def _holds_labels(sample: _Sample) -> bool:
    """Whether a column holds labels, such as parts of speech, or repeats a few values."""
    words = [found[0] for found in sample if found]
    return len(set(words)) * 3 <= len(words) or all(map(_LABEL.fullmatch, words))


def _count(sample: _Sample, pattern: re.Pattern[str]) -> int:
    return sum(bool(found and pattern.search(found[0])) for found in sample)


def _is_secondary_column(main: _Sample, other: _Sample) -> bool:
    """Whether a column only repeats the main one, gives its readings, or fills its gaps."""
    both = [(a, b) for a, b in zip(main, other, strict=True) if a and b]
    agreeing = sum(
        a[0] == b[0] or bool(HIRAGANA.search(b[0]) and not KANJI.search(b[0])) for a, b in both
    )
    return agreeing >= 0.8 * len(both)


def _english_headwords(columns: list[int], samples: dict[int, _Sample]) -> list[int]:
    """Drops non-English columns, and definition columns if another column has single words."""
    english, single = {}, {}
    for i in columns:
        phrases = [found[0].split() for found in samples[i] if found]
        in_english = sum(all(map(_dictionary().is_word_in_database, words)) for words in phrases)
        english[i] = in_english / len(phrases)
        single[i] = sum(len(words) == 1 for words in phrases) / len(phrases)
    columns = [i for i in columns if english[i] >= 0.75 * max(english.values())]
    return [i for i in columns if single[i] >= 0.5 * max(single[i] for i in columns)]


@cache
def _dictionary() -> CEFRAnalyzer:
    return CEFRAnalyzer()


def column_choices(sheet: Sheet, columns: list[int]) -> list[Choice]:
    choices = []
    for i in sorted(columns)[:8]:
        rows = (row for row in sheet.rows if row.number not in sheet.left_out)
        lines = (line[:20] for row in rows for line in visible_lines(cell(row, i))[:1])
        name = cell(Row(0, sheet.names), i)
        value = name if name and named_column(sheet, name) == i else str(i + 1)
        choices.append(Choice(value, list(islice(lines, 3))))
    return choices
