"""The common table structure that every vocabulary file format is parsed into."""

from dataclasses import dataclass, field
from typing import NamedTuple

from onlevel.errors import ResourceExhausted
from onlevel_importers.tables import Row

MAX_ROWS = 500_000
MAX_COLUMNS = 200
"""Columns past this many are not searched for words."""
_SAMPLE_ROWS = 100


class Skipped(NamedTuple):
    where: str
    why: str


@dataclass
class Sheet:
    """Rows with the same columns: a table, or the notes of one Anki note type."""

    rows: list[Row]
    names: list[str] = field(default_factory=list)
    """The columns' names, where the file gives them."""
    note_type: str = ""
    unit: str = "line"
    """What messages call a row when they give its number: "line", "note" or "entry"."""
    left_out: dict[int, str] = field(default_factory=dict)
    """Maps the number of each row that must be skipped to the reason."""
    is_from_anki: bool = False
    is_clean: bool = False
    """Whether onlevel wrote the entries, so that a second cleaning could only change them."""
    unlearned: set[int] = field(default_factory=set)
    """The numbers of the notes to skip as not learned yet. They may still be due."""
    due_since: dict[int, float] = field(default_factory=dict)
    """Maps the number of each note with a due card to the Unix time at which it fell due."""

    def skip(self, row: Row, why: str) -> Skipped:
        return Skipped(f"{self.unit} {row.number}", why)


def cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def column_name(sheet: Sheet, column: int) -> str:
    return sheet.names[column] if column < len(sheet.names) else ""


def sample(sheet: Sheet) -> list[Row]:
    """Rows from all over the sheet, by which to judge its columns."""
    rows = [row for row in sheet.rows if row.number not in sheet.left_out]
    return rows[:: len(rows) // _SAMPLE_ROWS + 1]


def check_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise ResourceExhausted(f"there are more than {MAX_ROWS:,} rows")
