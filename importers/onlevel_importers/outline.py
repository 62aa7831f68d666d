"""Tells a table's entries from the title, header and total rows around them."""

from onlevel_importers.headers import FIGURE, is_header, role_of
from onlevel_importers.sheet import Sheet, check_size
from onlevel_importers.statuses import named_status
from onlevel_importers.tables import Row

_MAX_TITLE_ROWS = 10


def table_sheet(rows: list[Row], field: str | None) -> Sheet:
    sheet = _table(rows, field)
    if len(sheet.rows) > 1 and _is_total(sheet.rows[-1]):
        sheet.left_out[sheet.rows[-1].number] = "taken as a total"
    return sheet


def _table(rows: list[Row], field: str | None) -> Sheet:
    """Builds a sheet from the rows of a table, detecting its header and title rows."""
    filled = [sum(map(bool, row.cells)) for row in rows[: _MAX_TITLE_ROWS + 1]]
    if len(rows) == 1 and not field and _is_one_line_list(rows[0].cells):
        check_size(filled[0])
        return Sheet([Row(rows[0].number, [text]) for text in rows[0].cells if text])
    if len(rows) > 1 and _has_column_for_each_status(rows):
        return _marked_by_column(rows)
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        after_gap = index == 0 or row.number > rows[index - 1].number + 1
        is_named = _names_field(row, field or "") or is_header(row, rows[index + 1 : index + 20])
        if is_named and (filled[index] > 1 or (after_gap and not _is_above_table(filled, index))):
            return _with_header(rows, index)
        if filled[index] == max(filled) > 1 or (index > 0 and max(filled) == 1):
            break
    if len(rows) > 2 and filled[0] == 1 and _starts_with_title(rows, filled):
        return Sheet(rows, left_out={rows[0].number: "taken as a title"})
    return Sheet(rows)


def _has_column_for_each_status(rows: list[Row]) -> bool:
    """Whether the columns are headed, say, "known" and "learning", and hold words."""
    header, first = (row.cells[:9] for row in rows[:2])
    statuses = set(map(named_status, header))
    return len(statuses) > 1 and None not in statuses and not any(map(named_status, first))


def _marked_by_column(rows: list[Row]) -> Sheet:
    marked = [
        Row(row.number, [word, status])
        for row in rows[1:]
        for word, status in zip(row.cells, rows[0].cells, strict=False)
        if word
    ]
    check_size(len(marked))
    return Sheet(marked, ["word", "status"])


def _starts_with_title(rows: list[Row], filled: list[int]) -> bool:
    """Whether the single cell of the first row is a title, in a table with no header."""
    first, second, third = rows[:3]
    words = first.cells[0].split()
    if first.number + 2 <= second.number == third.number - 1:  # An empty line sets it apart.
        return filled[1] > 1 or len(words) > 1
    if _is_above_table(filled, 0):
        return is_header(first, rows[1:20])
    is_capitalised = len(words) > 2 and all(w[0].isupper() or w[0].isdigit() for w in words)
    return is_capitalised and second.cells[0][:1].islower() and third.cells[0][:1].islower()


def _is_total(row: Row) -> bool:
    label, *figures = [text for text in row.cells if text] or [""]
    is_label = label in ("Total", "TOTAL", "Sum", "合計")
    return is_label and bool(figures) and all(map(FIGURE.fullmatch, figures))


def _is_above_table(filled: list[int], index: int) -> bool:
    """Whether a row of one cell, such as "Vocabulary", stands above rows of several."""
    return min(filled[index + 1 : index + 3], default=1) > 1


def _names_field(row: Row, field: str) -> bool:
    names = (text.casefold() for text in row.cells if text)
    return not field.isdecimal() and field.casefold() in names


def _with_header(rows: list[Row], index: int) -> Sheet:
    header = rows[index]
    left_out = {title.number: "taken as a title" for title in rows[:index]}
    if len(header.cells) > 1:  # Files that were joined together repeat their header.
        repeats = (row for row in rows[index + 1 :] if row.cells == header.cells)
        left_out |= {row.number: "taken as a header" for row in repeats}
    if len(set(map(role_of, header.cells)) - {None}) > 1:
        return Sheet(rows[:index] + rows[index + 1 :], header.cells, left_out=left_out)
    # A header with only one recognised column name could be a real entry, such as 言葉 or "word",
    # so it is reported as skipped instead of being dropped silently.
    return Sheet(rows, header.cells, left_out=left_out | {header.number: "taken as a header"})


def _is_one_line_list(cells: list[str]) -> bool:
    """`cat, dog, bird` is a list of words, whereas `猫, ねこ, cat` is a table of one row."""
    one_script = len({text[0] < "\u0250" for text in cells if text}) == 1
    return len(cells) > 2 and one_script and not all(map(role_of, cells[:2]))
