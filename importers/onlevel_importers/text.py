"""Vocabulary in text: plain lists, CSV, TSV, JSON, Anki's text exports and onlevel's own lists."""

import re
from collections import defaultdict

from onlevel.errors import InvalidArgument
from onlevel_importers.headers import role_of
from onlevel_importers.json_files import is_json, json_sheet
from onlevel_importers.lines import split_lines
from onlevel_importers.outline import table_sheet
from onlevel_importers.sheet import Sheet, cell, check_size
from onlevel_importers.tables import Row, split_rows
from onlevel_meter.levels import Language

FORMAT_VERSION = 1
_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":", "space": " "}
# The lookahead keeps a header row whose first column is named "#" from matching as a comment.
_COMMENT = re.compile(r'^"?#(?!"?[\t,;]"?\w).*', re.MULTILINE)
_PREAMBLE = re.compile(r'(?:"?(?:#|sep=).*\n|[ \t,;]*\n)*+')
_SETTING = re.compile(r'^"?#([a-z ]+):(.*)', re.MULTILINE | re.IGNORECASE)


def read_sheets(
    text: str, language: Language, *, learned_only: bool, field: str | None
) -> list[Sheet]:
    check_size(text.count("\n"))
    sheets = (
        [json_sheet(text, language)]
        if is_json(text)
        else _delimited_sheets(text, language, learned_only, field)
    )
    if not any(sheet.rows or sheet.is_clean for sheet in sheets):
        raise InvalidArgument("the file has no entries")
    return sheets


def _delimited_sheets(
    text: str, language: Language, learned_only: bool, field: str | None
) -> list[Sheet]:
    preamble = next(_PREAMBLE.finditer(text + "\n"))[0]
    settings = {key.lower().strip(): value.strip(" ") for key, value in _SETTING.findall(preamble)}
    # A spreadsheet program may save the file with another separator while keeping the "#separator:"
    # line, so the declared separator is used only if the data contains it.
    separator = _SEPARATORS.get(settings.get("separator", "").lower())
    separator = separator if separator and separator in text[len(preamble) :] else None
    if "onlevel" in settings:
        return [_onlevel_list_sheet(_without_comments(text), settings["onlevel"].strip('\t ,;"'))]

    is_export = any(key in ("html", "columns") or key.endswith(" column") for key in settings)
    if is_export and learned_only:
        raise InvalidArgument("a text export can't tell what is learned; export an .apkg")
    # Below an export's settings, a line that starts with # can be part of a field.
    end = len(preamble) if is_export else len(text)
    text = _without_comments(text[:end]) + text[end:]
    if is_export:
        return _anki_sheets(split_rows(text, separator), settings)
    rows = split_rows(text if separator else _one_card_a_line(text), separator)
    sheet = table_sheet(rows, field)
    sheet.is_from_anki = "separator" in settings
    return [split_lines(sheet, language)]


def _without_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def _onlevel_list_sheet(text: str, version: str) -> Sheet:
    if version != str(FORMAT_VERSION):
        raise InvalidArgument(f"list format {version[:9]!r} needs a later release of onlevel")
    rows = [Row(row.number, [row.cells[0], cell(row, 1) or "known"]) for row in split_rows(text)]
    return Sheet(rows, ["word", "status"], is_clean=True)


def _one_card_a_line(text: str) -> str:
    """Quizlet can export a whole set on one line, with semicolons between its cards."""
    if "\n" in text.strip():
        return text
    check_size(text.count(";"))
    pieces = text.rstrip().rstrip(";").split(";")
    for gap in ("\t", " - ", ","):
        if sum(gap in piece for piece in pieces) * 2 > max(len(pieces), 2):
            # A piece with no gap is the rest of a definition that holds a semicolon.
            return "".join(f"\n{p}" if gap in p else f";{p}" for p in pieces)[1:]
    return text


def _anki_sheets(rows: list[Row], settings: dict[str, str]) -> list[Sheet]:
    """A sheet for each note type, without the columns that are not the notes' fields."""
    extras = {
        key: int(digits[0]) - 1
        for key, value in settings.items()
        if key.endswith(" column") and (digits := re.match(r"[1-9]\d?", value.strip()))
    }

    def fields(cells: list[str]) -> list[str]:
        return [text for column, text in enumerate(cells) if column not in extras.values()]

    groups = defaultdict(list)
    for row in rows:
        note_type = cell(row, extras["notetype column"]) if "notetype column" in extras else ""
        groups[note_type].append(Row(row.number, fields(row.cells)))
    names = fields(re.split("[\t,;|]", settings["columns"])) if "columns" in settings else []
    # Files written for Anki to import often have a header row, although Anki never writes one.
    first = next(iter(groups.values()), [Row(0, [])])[0].cells
    if not names and len(first) > 1 and all(text.isascii() and role_of(text) for text in first):
        names = next(iter(groups.values())).pop(0).cells
    return [Sheet(group, names, name, is_from_anki=True) for name, group in groups.items()]
