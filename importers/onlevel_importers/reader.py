"""Reads a vocabulary file in any supported format, detected from its content."""

import io
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from onlevel.errors import InvalidArgument
from onlevel_importers.anki import read_package
from onlevel_importers.columns import ColumnRole, column_with, named_column, word_columns
from onlevel_importers.entries import words_in
from onlevel_importers.files import naming, opened, read_text
from onlevel_importers.sheet import Sheet, Skipped, cell
from onlevel_importers.tables import Row
from onlevel_importers.text import read_sheets
from onlevel_importers.wordlist import WordList
from onlevel_meter.levels import Language

_KNOWN = {"known", "learned", "learnt", "mature", "yes", "y", "true", "1", "x", "✓"}
_UNKNOWN = {"unknown", "not known", "new", "learning", "no", "n", "false", "0"}


class Entry(NamedTuple):
    words: list[str]
    known: bool
    source: str
    """The cell that the words came from."""
    row: Row


def read_word_list(
    path: Path, language: Language, *, learned_only: bool = False, field: str | None = None
) -> WordList:
    """The words of a file. `field` selects the word column, by name or by number from 1."""
    with opened(path) as file:
        return _word_list(file, language, learned_only, field)


def parse_word_list(
    data: bytes,
    name: str,
    language: Language,
    *,
    learned_only: bool = False,
    field: str | None = None,
) -> WordList:
    """`read_word_list` for an upload. `name` is used only in messages."""
    with naming(name):
        return _word_list(io.BufferedReader(io.BytesIO(data)), language, learned_only, field)


def load_sheets(
    file: io.BufferedReader, language: Language, learned_only: bool, field: str | None
) -> list[Sheet]:
    if file.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
        sheets = read_package(file, learned_only=learned_only)
    else:
        sheets = read_sheets(read_text(file, language), learned_only=learned_only, field=field)
    if field and all(named_column(sheet, field) is None for sheet in sheets):
        names = dict.fromkeys(repr(name) for sheet in sheets for name in sheet.names)
        choices = ", ".join([*names][:20]) or "a column's number"
        raise InvalidArgument(f"there is no field {field!r}; give {choices}")
    return sheets


def entries(sheet: Sheet, language: Language, field: str | None) -> Iterator[Entry | Skipped]:
    """Yields an `Entry` for each usable row, and a `Skipped` with the reason for any other."""
    columns = word_columns(sheet, language, field)
    status_column = _status_column(sheet, columns)
    for row in sheet.rows:
        status = "known" if status_column is None else _mark(row, status_column)
        why = sheet.left_out.get(row.number)
        if not why and status not in _KNOWN and status not in _UNKNOWN:
            why = "marked neither known nor unknown"
        if not why:
            source, words = _first_words(row, columns, language)
            if words:
                yield Entry(words, status in _KNOWN, source, row)
                continue
            why = f"no {language.name.title()} word" if words is None else "a sentence"
        yield sheet.skip(row, why)


def _first_words(row: Row, columns: list[int], language: Language) -> tuple[str, list[str] | None]:
    for column in columns:
        if (words := words_in(source := cell(row, column), language)) is not None:
            return source, words
    return "", None


def _mark(row: Row, column: int) -> str:
    return unicodedata.normalize("NFKC", cell(row, column)).lower().rstrip(".")


def _status_column(sheet: Sheet, columns: list[int]) -> int | None:
    """The column that marks each row as known or unknown, if there is one.

    It either has a status header and at least one recognised mark, or holds "known" or "unknown" in
    most rows.
    """
    if (named := column_with(ColumnRole.STATUS, sheet)) is not None:
        marks = {_mark(row, named) for row in sheet.rows}
        return named if marks & (_KNOWN | _UNKNOWN) else None
    counts = Counter(
        column
        for row in sheet.rows
        for column, text in enumerate(row.cells)
        if text.lower() in ("known", "unknown") and column not in columns
    )
    return next((column for column, count in counts.items() if count * 2 > len(sheet.rows)), None)


def _word_list(
    file: io.BufferedReader, language: Language, learned_only: bool, field: str | None
) -> WordList:
    is_known: dict[str, bool] = {}
    skipped = []
    due_notes = []
    sheets = load_sheets(file, language, learned_only, field)
    for sheet in sheets:
        for entry in entries(sheet, language, field):
            if isinstance(entry, Skipped):
                skipped.append(entry)
                continue
            if entry.row.number in sheet.due_since:
                due_notes.append((sheet.due_since[entry.row.number], entry.row.number, entry.words))
            if entry.row.number in sheet.unlearned:
                skipped.append(sheet.skip(entry.row, "not learned yet"))
            else:
                is_known |= dict.fromkeys(entry.words, entry.known)
    words = WordList.from_marks(is_known, skipped)
    if skipped and not is_known:
        raise InvalidArgument(f"no {language.name.title()} words found. {words.summary()}")
    due = tuple(dict.fromkeys(word for *_, found in sorted(due_notes) for word in found))
    is_package = any(sheet.unit == "note" for sheet in sheets)
    return replace(words, due=due, to_practise=due if is_package else tuple(is_known))
