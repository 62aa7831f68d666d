"""Vocabulary in text: plain lists, CSV, TSV, JSON, Anki's text exports and onlevel's own lists."""

import json
import re
from collections import defaultdict

from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel_importers.columns import ColumnRole, role_of
from onlevel_importers.sheet import MAX_ROWS, Sheet, cell
from onlevel_importers.tables import Row, split_rows

FORMAT_VERSION = 1
_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":", "space": " "}
# The lookahead keeps a header row whose first column is named "#" from matching as a comment.
_COMMENT = re.compile(r'^"?#(?!"?[\t,;]"?\w).*', re.MULTILINE)
_PREAMBLE = re.compile(r'(?:"?#.*\n|[ \t,;]*\n)*+')
_SETTING = re.compile(r'^"?#([a-z ]+):(.*)', re.MULTILINE | re.IGNORECASE)
_MAX_TITLE_ROWS = 10


def read_sheets(text: str, *, learned_only: bool, field: str | None) -> list[Sheet]:
    _check_size(text.count("\n"))
    if re.match(r'\s*(?:\{\s*"|\[\s*["{])', text):
        return [_json_sheet(text)]
    preamble = next(_PREAMBLE.finditer(text + "\n"))[0]
    settings = {key.lower(): value for key, value in _SETTING.findall(preamble)}
    # A spreadsheet program may save the file with another separator while keeping the "#separator:"
    # line, so the declared separator is used only if the data contains it.
    separator = _SEPARATORS.get(settings.get("separator", "").lower())
    separator = separator if separator and separator in text[len(preamble) :] else None
    if "onlevel" in settings:
        return [_onlevel_list_sheet(_without_comments(text), settings["onlevel"].strip('\t ,;"'))]

    is_export = "html" in settings
    if is_export and learned_only:
        raise InvalidArgument("a text export can't tell what is learned; export an .apkg")
    # Below an export's settings, a line that starts with # can be part of a field.
    end = len(preamble) if is_export else len(text)
    rows = split_rows(_without_comments(text[:end]) + text[end:], separator)
    sheets = _anki_sheets(rows, settings) if is_export else [_table(rows, field)]
    if not any(sheet.rows for sheet in sheets):
        raise InvalidArgument("the file has no entries")
    return sheets


def _check_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise ResourceExhausted(f"there are more than {MAX_ROWS:,} rows")


def _without_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def _onlevel_list_sheet(text: str, version: str) -> Sheet:
    if version != str(FORMAT_VERSION):
        raise InvalidArgument(f"list format {version[:9]!r} needs a later release of onlevel")
    rows = [Row(row.number, [row.cells[0], cell(row, 1) or "known"]) for row in split_rows(text)]
    return Sheet(rows, ["word", "status"])


def _json_sheet(text: str) -> Sheet:
    try:
        words = list(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"this is not valid JSON ({error})") from None
    _check_size(len(words))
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
    """Builds a sheet from the rows of a table, detecting its header and title rows.

    A title is a row above the header, or a single cell in the first row with an empty line below.
    """
    filled = [sum(map(bool, row.cells)) for row in rows[: _MAX_TITLE_ROWS + 1]]
    if len(rows) == 1 and not field and _is_one_line_list(rows[0].cells):
        _check_size(filled[0])
        return Sheet([Row(rows[0].number, [text]) for text in rows[0].cells if text])
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        after_gap = index == 0 or row.number > rows[index - 1].number + 1
        if (filled[index] > 1 or after_gap) and _is_header(row, field):
            return _with_header(rows, index)
        if filled[index] == max(filled) > 1 or (index > 0 and max(filled) == 1):
            break
    numbers = [row.number for row in rows[:3]]
    stands_apart = len(numbers) == 3 and numbers[0] + 2 <= numbers[1] == numbers[2] - 1
    if stands_apart and filled[0] == 1 and (filled[1] > 1 or " " in rows[0].cells[0]):
        return Sheet(rows, left_out={numbers[0]: "taken as a title"})
    return Sheet(rows)


def _is_header(row: Row, field: str | None) -> bool:
    if field and not field.isdecimal() and field.casefold() in map(str.casefold, row.cells):
        return True
    roles = [role for text in row.cells if (role := role_of(text))]
    return ColumnRole.WORD in roles or len(roles) > 1


def _with_header(rows: list[Row], index: int) -> Sheet:
    header = rows[index]
    left_out = {title.number: "taken as a title" for title in rows[:index]}
    if len(set(map(role_of, header.cells)) - {None}) > 1:
        return Sheet(rows[:index] + rows[index + 1 :], header.cells, left_out=left_out)
    # A header with only one recognised column name could be a real entry, such as 言葉 or "word",
    # so it is reported as skipped instead of being dropped silently.
    return Sheet(rows, header.cells, left_out=left_out | {header.number: "taken as a header"})


def _is_one_line_list(cells: list[str]) -> bool:
    """`cat, dog, bird` is a list of words, whereas `猫, ねこ, cat` is a table of one row."""
    one_script = len({text[0] < "\u0250" for text in cells if text}) == 1
    return len(cells) > 2 and one_script and not all(map(role_of, cells[:2]))
