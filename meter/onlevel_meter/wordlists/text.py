"""Vocabulary in text: plain lists, CSV, TSV, JSON, Anki's text exports and onlevel's own lists."""

import json
import re
from collections import defaultdict
from dataclasses import replace

from onlevel.errors import InvalidArgument
from onlevel_meter.wordlists.columns import Role, role_of
from onlevel_meter.wordlists.sheet import Sheet, cell
from onlevel_meter.wordlists.tables import Row, split_rows

FORMAT_VERSION = 1
_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":", "space": " "}
_COMMENT = re.compile(r'^"?#.*', re.MULTILINE)
_PREAMBLE = re.compile(r'(?:"?#.*\n|[ \t,;]*\n)*+')
_SETTING = re.compile(r'^"?#([a-z ]+):(.*)', re.MULTILINE | re.IGNORECASE)
_MAX_TITLE_ROWS = 10


def read_sheets(text: str, *, learned_only: bool, field: str | None) -> list[Sheet]:
    if re.match(r'\s*(?:\{\s*"|\[\s*["{])', text):
        return [_json_sheet(text)]
    preamble = next(_PREAMBLE.finditer(text + "\n"))[0]
    settings = {key.lower(): value for key, value in _SETTING.findall(preamble)}
    if "onlevel" in settings:
        if settings["onlevel"].strip('\t ,;"') != str(FORMAT_VERSION):
            raise InvalidArgument(f"this release reads only lists marked #onlevel:{FORMAT_VERSION}")
    elif "html" in settings:
        if learned_only:
            raise InvalidArgument("a text export can't tell what is learned; export an .apkg")
        text = "\n" * preamble.count("\n") + text[len(preamble) :]
        return _anki_sheets(split_rows(text, _separator(settings)), settings)
    # A first column named "#" is a header, not a comment.
    text = _COMMENT.sub(lambda m: m[0] if re.match(r'"?#"?[\t,;]"?\w', m[0]) else "", text)
    if "onlevel" in settings:
        rows = [Row(n, [*cells, ""][:2]) for n, cells in split_rows(text)]
        return [Sheet([Row(n, [w, s or "known"]) for n, (w, s) in rows], ["word", "status"])]
    return [_table(split_rows(text, _separator(settings)), field)]


def _separator(settings: dict[str, str]) -> str | None:
    return _SEPARATORS.get(settings.get("separator", "").lower())


def _json_sheet(text: str) -> Sheet:
    try:
        words = list(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"this is not valid JSON ({error})") from None
    if not all(isinstance(word, str) for word in words):
        raise InvalidArgument("JSON must be an array of words or an object keyed by word")
    return Sheet([Row(n, [word]) for n, word in enumerate(words, 1)], unit="entry")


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
    return [Sheet(group, names, note_type) for note_type, group in groups.items()]


def _table(rows: list[Row], field: str | None) -> Sheet:
    """Sets apart a header, and any title above it or above an empty line."""
    filled = [sum(map(bool, row.cells)) for row in rows[: _MAX_TITLE_ROWS + 1]]
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        after_gap = index == 0 or row.number > rows[index - 1].number + 1
        if (filled[index] > 1 or after_gap) and _is_header(row, field):
            titles = {title.number: "above the header" for title in rows[:index]}
            return Sheet(rows[:index] + rows[index + 1 :], row.cells, left_out=titles)
        if filled[index] == max(filled) > 1 or (index > 1 and max(filled) == 1):
            break
    sheet = Sheet(rows)
    if len(rows) == 1 and len(rows[0].cells) > 2:
        return sheet if field else _one_line_list(sheet)
    numbers = [row.number for row in rows[:3]]
    stands_apart = len(numbers) == 3 and numbers[0] + 2 <= numbers[1] == numbers[2] - 1
    if stands_apart and filled[0] == 1 and " " in rows[0].cells[0]:
        sheet.left_out[numbers[0]] = "a title"
    return sheet


def _one_line_list(sheet: Sheet) -> Sheet:
    """`cat, dog, bird` is a list of words, whereas `猫, ねこ, cat` is a table of one row."""
    number, cells = sheet.rows[0]
    in_latin = {text[0] < "\u0250" for text in cells if text}
    if len(in_latin) > 1:
        return sheet
    return replace(sheet, rows=[Row(number, [text]) for text in cells if text])


def _is_header(row: Row, field: str | None) -> bool:
    if field and not field.isdecimal() and field.casefold() in map(str.casefold, row.cells):
        return True
    roles = [role for text in row.cells if (role := role_of(text))]
    return Role.WORD in roles or len(roles) > 1
