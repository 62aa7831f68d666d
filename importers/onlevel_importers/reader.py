"""Reads a vocabulary file in any supported format, detected from its content."""

import io
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from onlevel.errors import InvalidArgument
from onlevel_importers.anki import read_package
from onlevel_importers.columns import named_column
from onlevel_importers.files import naming, opened, read_text, unwrapped
from onlevel_importers.rows import read_entries
from onlevel_importers.sheet import Sheet, Skipped
from onlevel_importers.text import read_sheets
from onlevel_importers.wordlist import WordList
from onlevel_meter.levels import Language


def read_word_list(
    path: Path,
    language: Language,
    *,
    learned_only: bool = False,
    field: str | None = None,
    known_status: Collection[str] = (),
) -> WordList:
    """The words of a file.

    `field` selects the word column, by name or by number from 1. `known_status` gives the values of
    the status column that mean that a word is known.
    """
    with opened(path) as file:
        sheets = load_sheets(file, language, learned_only, field)
        return _word_list(sheets, language, field, known_status)


def parse_word_list(
    data: bytes,
    name: str,
    language: Language,
    *,
    learned_only: bool = False,
    field: str | None = None,
    known_status: Collection[str] = (),
) -> WordList:
    """`read_word_list` for an upload. `name` is used only in messages."""
    with naming(name):
        sheets = load_sheets(io.BufferedReader(io.BytesIO(data)), language, learned_only, field)
        return _word_list(sheets, language, field, known_status)


def load_sheets(
    file: io.BufferedReader, language: Language, learned_only: bool, field: str | None
) -> list[Sheet]:
    if file.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
        sheets = read_package(file, learned_only=learned_only)
    else:
        text = unwrapped(read_text(file, language))
        sheets = read_sheets(text, language, learned_only=learned_only, field=field)
    if field and all(named_column(sheet, field) is None for sheet in sheets):
        names = dict.fromkeys(repr(name) for sheet in sheets for name in sheet.names if name)
        choices = ", ".join([*names][:20]) or "a column's number"
        raise InvalidArgument(f"there is no field {field!r}; give {choices}")
    return sheets


def _word_list(
    sheets: list[Sheet], language: Language, field: str | None, known_status: Collection[str]
) -> WordList:
    is_known: dict[str, bool] = {}
    skipped = []
    due_notes = []
    for entry in read_entries(sheets, language, field, known_status):
        if isinstance(entry, Skipped):
            skipped.append(entry)
            continue
        sheet, number = entry.sheet, entry.row.number
        if number in sheet.due_since:
            due_notes.append((sheet.due_since[number], number, entry.words))
        if number in sheet.unlearned:
            skipped.append(sheet.skip(entry.row, "not learned yet"))
        else:
            is_known |= dict.fromkeys(entry.words, entry.known)
    words = WordList.from_marks(is_known, skipped)
    if skipped and not is_known:
        raise InvalidArgument(f"no {language.name.title()} words found. {words.summary()}")
    due = tuple(dict.fromkeys(word for *_, found in sorted(due_notes) for word in found))
    is_package = any(sheet.unit == "note" for sheet in sheets)
    to_practise = due if is_package else tuple(is_known)
    return replace(words, due=due, to_practise=to_practise, language=language)
