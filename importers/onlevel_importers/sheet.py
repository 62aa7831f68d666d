"""The one shape that every kind of vocabulary file is read into."""

from dataclasses import dataclass, field

from onlevel_importers.tables import Row

MAX_ROWS = 500_000


@dataclass
class Sheet:
    """Rows with the same columns: a table, or the notes of one Anki note type."""

    rows: list[Row]
    names: list[str] = field(default_factory=list)
    """The columns' names, where the file gives them."""
    note_type: str = ""
    unit: str = "line"
    """What a row's number counts."""
    left_out: dict[int, str] = field(default_factory=dict)
    """Why a row must not be used, by its number."""


def cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""
