"""Finds the column that holds the words."""

import re
from itertools import islice

from onlevel_importers import english, japanese
from onlevel_importers.entries import visible_lines, words_in
from onlevel_importers.headers import LANGUAGE_NAME, NAMES_OF, ColumnRole, plain, role_of
from onlevel_importers.japanese import HIRAGANA, KANJI
from onlevel_importers.languages import english_share, is_chinese
from onlevel_importers.questions import AmbiguousColumn, Choice
from onlevel_importers.sheet import MAX_COLUMNS, Sheet, cell, column_name, sample
from onlevel_meter.levels import Language

_LABELS = (english.PART_OF_SPEECH, japanese.PART_OF_SPEECH, LANGUAGE_NAME)

_Sample = list[list[str] | None]
"""What `words_in` finds in one column of the sampled rows."""


def word_columns(sheet: Sheet, language: Language, status_column: int | None) -> list[int]:
    """The columns to try in each row, in order. Empty if the sheet has no such words."""
    rows = sample(sheet)
    width = min(max((len(row.cells) for row in rows), default=0), MAX_COLUMNS)
    others = [i for i in range(width) if i != status_column]
    if len(others) == 1:
        return others

    samples = {i: [words_in(cell(row, i), language) for row in rows] for i in others}
    roles = dict(enumerate(map(role_of, sheet.names[:width])))
    filled = [sum(bool(cell(row, i)) for row in rows) for i in range(width)]
    columns = [i for i in others if _holds_words(samples[i], filled[i])]
    columns = [
        i for i in columns if roles.get(i) is ColumnRole.WORD or not _holds_labels(samples[i])
    ]
    readings = [i for i in columns if roles.get(i) is ColumnRole.READING]
    names = [plain(name) for name in sheet.names[:width]]
    columns = (
        [i for i in columns if roles.get(i) is ColumnRole.WORD]
        or [i for i in columns if i in roles and NAMES_OF[language].fullmatch(names[i])]
        or [i for i in columns if roles.get(i) in (None, ColumnRole.SIDE)]
        or [i for i in columns if roles.get(i) is ColumnRole.MEANING and not readings]
    )
    if len(columns) > 1:
        narrow = _english_headwords if language is Language.ENGLISH else _japanese_headwords
        columns = _main_column_first(sheet, narrow(columns, samples), samples)
    return columns + readings


def _main_column_first(sheet: Sheet, columns: list[int], samples: dict[int, _Sample]) -> list[int]:
    main, *others = sorted(columns, key=lambda i: -_count(samples[i], KANJI))
    if all(_is_secondary_column(samples[main], samples[i]) for i in others):
        return [main, *others]
    # Anki identifies a note by its first field, so that is the word unless it is only a reading.
    if sheet.is_from_anki and 0 in columns and (main == 0 or _count(samples[0], KANJI)):
        return [0]
    where = f" of note type {sheet.note_type!r}" if sheet.note_type else ""
    message = f"more than one column{where} could hold the words"
    raise AmbiguousColumn(message, column_choices(sheet, columns))


def named_column(sheet: Sheet, field: str) -> int | None:
    """The column with this name, in any letter case, or with this number from 1."""
    names = [name.casefold() for name in sheet.names]
    if field.casefold() in names:
        return names.index(field.casefold())
    width = max((len(row.cells) for row in sheet.rows), default=0)
    return int(field) - 1 if field in map(str, range(1, width + 1)) else None


def _holds_words(column: _Sample, filled: int) -> bool:
    """Whether a column holds words, rather than sentences or glosses that quote a few words."""
    return sum(map(bool, column)) > max(column.count([]), filled / 5)


def _holds_labels(column: _Sample) -> bool:
    """Whether a column holds labels, such as parts of speech, or repeats a few values."""
    words = _firsts(column)
    is_label = (any(label.fullmatch(word) for label in _LABELS) for word in words)
    return len(set(words)) * 3 <= len(words) or all(is_label)


def _firsts(column: _Sample) -> list[str]:
    return [found[0] for found in column if found]


def _count(column: _Sample, pattern: re.Pattern[str]) -> int:
    return sum(bool(found and pattern.search(found[0])) for found in column)


def _is_secondary_column(main: _Sample, other: _Sample) -> bool:
    """Whether a column only repeats the main one, gives its readings, or fills its gaps."""
    both = [(a, b) for a, b in zip(main, other, strict=True) if a and b]
    agreeing = sum(
        a[0] == b[0] or bool(HIRAGANA.search(b[0]) and not KANJI.search(b[0])) for a, b in both
    )
    return agreeing >= 0.8 * len(both)


def _english_headwords(columns: list[int], samples: dict[int, _Sample]) -> list[int]:
    """Drops the columns that are much less English, much emptier or much wordier than another."""
    entries = {i: _firsts(samples[i]) for i in columns}
    columns = _near_best({i: english_share(entries[i]) for i in columns}, 0.75)
    return _near_best({i: sum(" " not in entry for entry in entries[i]) for i in columns}, 0.5)


def _japanese_headwords(columns: list[int], samples: dict[int, _Sample]) -> list[int]:
    """Drops columns of Chinese glosses: they have no kana, and words that Japanese lacks."""

    def is_gloss(words: list[str]) -> bool:
        return not any(map(HIRAGANA.search, words)) and sum(map(is_chinese, words)) * 3 > len(words)

    return [i for i in columns if not is_gloss(_firsts(samples[i]))] or columns


def _near_best(scores: dict[int, float], share: float) -> list[int]:
    return [i for i, score in scores.items() if score >= share * max(scores.values())]


def column_choices(sheet: Sheet, columns: list[int]) -> list[Choice]:
    choices = []
    for i in sorted(columns)[:8]:
        rows = (row for row in sheet.rows if row.number not in sheet.left_out)
        lines = (line[:20] for row in rows for line in visible_lines(cell(row, i))[:1])
        name = column_name(sheet, i)
        value = name if name and named_column(sheet, name) == i else str(i + 1)
        choices.append(Choice(value, list(islice(lines, 3))))
    return choices
