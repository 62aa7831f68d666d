"""Notices when the column to be read only glosses the words of another language."""

import re

from onlevel_importers.entries import LETTERS, visible_lines, words_in
from onlevel_importers.headers import NAMES_OF, ColumnRole, column_with, plain, role_of
from onlevel_importers.japanese import gives_reading
from onlevel_importers.languages import english_share, is_english, occurs_in_english
from onlevel_importers.sheet import Sheet, cell, column_name, sample
from onlevel_importers.tables import Row
from onlevel_meter.levels import Language

_ENOUGH_ROWS = 5
_SEVERAL_SENSES = re.compile(r"^to \w|\w ?[,;、，；] ?\w")
_PRONUNCIATION = re.compile("[\u0250-\u02af]")


def other_language(sheet: Sheet, column: int, language: Language) -> str | None:
    """The language that the sheet is plainly for, if that is not `language`.

    A table of words and their translations serves learners of either language, so it takes a sign
    of which side is being learned.
    """
    rows = sample(sheet)
    if language is Language.ENGLISH and _is_foreign(rows, column):
        return "another language than English"
    name = column_name(sheet, column)
    other = Language.JAPANESE if language is Language.ENGLISH else Language.ENGLISH
    named = column_with(ColumnRole.WORD, sheet)
    if named is not None and named != column and role_of(name) is not ColumnRole.READING:
        is_named_for_it = NAMES_OF[language].fullmatch(plain(name))
        if role_of(name) is not ColumnRole.WORD and not is_named_for_it:
            return other.name.title() if _share_in(other, rows, named) > 0.5 else None
    if role_of(name) is ColumnRole.WORD and sheet.names[1:]:
        return None

    # Only learners of a language need to be told how its words are pronounced.
    lines = [" ".join(" ".join(visible_lines(text)[:2]) for text in row.cells[:9]) for row in rows]
    is_pronounced = gives_reading if other is Language.JAPANESE else _PRONUNCIATION.search
    if sum(bool(is_pronounced(line)) for line in lines) * 3 > len(rows):
        return other.name.title()
    is_back = column > 0 and len(rows) >= _ENOUGH_ROWS and _share_in(other, rows, 0) > 0.8
    if is_back and _share_of_senses(rows, column) > _share_of_senses(rows, 0) + 0.3:
        return other.name.title()
    return None


def _is_foreign(rows: list[Row], column: int) -> bool:
    entries = [found[0] for row in rows if (found := words_in(cell(row, column), Language.ENGLISH))]
    if len(entries) < 2 or english_share(entries) >= 0.4:
        return False
    if any(any(row.cells[1:]) for row in rows):
        return True
    # A bare list of jargon is not English either, but few of its words are another language's.
    foreign = sum(occurs_in_english(entry) and not is_english(entry) for entry in entries)
    return len(entries) >= _ENOUGH_ROWS and foreign * 4 > len(entries)


def _share_in(language: Language, rows: list[Row], column: int) -> float:
    cells = ("".join(visible_lines(cell(row, column))[:1]) for row in rows)
    return sum(bool(LETTERS[language].search(text)) for text in cells) / len(rows)


def _share_of_senses(rows: list[Row], column: int) -> float:
    cells = ("".join(visible_lines(cell(row, column))[:1]) for row in rows)
    return sum(bool(_SEVERAL_SENSES.search(text)) for text in cells) / len(rows)
