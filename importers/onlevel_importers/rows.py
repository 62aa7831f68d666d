"""Turns each row of a file into an entry, or into the reason why it gives none."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from onlevel_importers.columns import column_choices, named_column, word_columns
from onlevel_importers.english import can_match
from onlevel_importers.entries import LETTERS, words_in
from onlevel_importers.headers import NAMES_OF, ColumnRole, column_with, plain
from onlevel_importers.other_language import other_language
from onlevel_importers.questions import OtherLanguage
from onlevel_importers.sheet import Sheet, Skipped, cell, sample
from onlevel_importers.statuses import Status, mark, read_statuses, status_column
from onlevel_importers.tables import Row
from onlevel_meter.levels import Language
from onlevel_meter.pauses import with_pauses

_CLEAN = {
    Language.JAPANESE: re.compile(r"\w+"),
    Language.ENGLISH: re.compile(r"(?:[^\W_A-Z]|[ '.&-])*[^\W_A-Z]"),
}


class Entry(NamedTuple):
    words: list[str]
    known: bool
    source: str
    """The cell that the words came from."""
    row: Row
    sheet: Sheet


def read_entries(
    sheets: list[Sheet], language: Language, field: str | None, known_status: Collection[str] = ()
) -> Iterator[Entry | Skipped]:
    """Yields an `Entry` for each usable row, and a `Skipped` with the reason for any other.

    A note type for another language is skipped, unless the file has nothing else.
    """
    question, has_words = None, False
    for sheet in sheets:
        sheet = _without_other_languages(sheet, language)
        chosen = named_column(sheet, field) if field else None
        status = status_column(sheet)
        status = None if status == chosen else status
        columns = word_columns(sheet, language, status) if chosen is None else [chosen]
        is_settled = chosen is not None or sheet.is_clean or not columns or not sample(sheet)
        if not is_settled and (other := other_language(sheet, columns[0], language)):
            meaning = column_with(ColumnRole.MEANING, sheet)
            question = question or OtherLanguage(
                f"this looks like a list for learning {other}; change the language, or choose "
                f"the column to read as {language.name.title()}",
                column_choices(sheet, [*{columns[0], meaning or columns[0]}]),
            )
            yield from (sheet.skip(row, f"for learning {other}") for row in sheet.rows)
            continue
        for entry in _entries(sheet, language, columns, status, known_status):
            has_words |= isinstance(entry, Entry)
            yield entry
    if question and not has_words:
        raise question


def _without_other_languages(sheet: Sheet, language: Language) -> Sheet:
    """Leaves out the rows that a language column gives to another language, if any are in ours."""
    if (column := column_with(ColumnRole.LANGUAGE, sheet)) is None:
        return sheet
    names = {cell(row, column) for row in sheet.rows if row.number not in sheet.left_out}
    ours = {name for name in names if any(map(NAMES_OF[language].fullmatch, plain(name).split()))}
    others = names - ours - {""} if ours else set()
    rows = (row for row in sheet.rows if cell(row, column) in others)
    left_out = {row.number: "in another language" for row in rows}
    return replace(sheet, left_out=left_out | sheet.left_out)


def _entries(
    sheet: Sheet,
    language: Language,
    columns: list[int],
    status_at: int | None,
    known_status: Collection[str],
) -> Iterator[Entry | Skipped]:
    meanings = {}
    if status_at is not None and columns and sample(sheet):
        meanings = read_statuses(sheet, status_at, columns[0], known_status)
    mark_of = cache(mark)
    for row in with_pauses(sheet.rows):
        if why := sheet.left_out.get(row.number):
            yield sheet.skip(row, why)
            continue
        source, words = _first_words(sheet, row, columns, language)
        status = Status.KNOWN if status_at is None else meanings.get(mark_of(cell(row, status_at)))
        if words is None:
            yield sheet.skip(row, f"no {language.name.title()} word")
        elif not words:
            yield sheet.skip(row, "a sentence")
        elif status is None:
            yield sheet.skip(row, "marked neither known nor unknown")
        elif status is Status.IGNORED:
            yield sheet.skip(row, "marked as ignored")
        else:
            is_checked = language is Language.ENGLISH and not sheet.is_clean
            usable = list(filter(can_match, words)) if is_checked else words
            if usable:
                yield Entry(usable, status is Status.KNOWN, source, row, sheet)
            if usable != words:
                yield sheet.skip(row, "could never match a word")


def _first_words(
    sheet: Sheet, row: Row, columns: list[int], language: Language
) -> tuple[str, list[str] | None]:
    for column in columns:
        source = cell(row, column)
        is_clean = sheet.is_clean and len(source) <= 200 and _CLEAN[language].fullmatch(source)
        if is_clean and LETTERS[language].search(source):
            return source, [source]
        if (words := words_in(source, language)) is not None:
            return source, words
    return "", None
