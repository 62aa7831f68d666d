"""Parses delimited text, detecting whether it uses tabs, commas, semicolons or pipes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from onlevel.errors import InvalidArgument
from onlevel_importers.files import opened, read_text
from onlevel_meter.levels import Language
from onlevel_meter.pauses import with_pauses

_SAMPLE_ROWS = 200
_EXCEL_HINT = re.compile(r'\A"?sep=(.)"?[\t,;]*(?=\n)', re.IGNORECASE)


class Row(NamedTuple):
    number: int
    """The line on which the row starts, from 1."""
    cells: list[str]


def read_rows(path: Path, language: Language | None = None) -> list[Row]:
    """The rows of a CSV, TSV or one-column file that are not empty. It may be gzipped."""
    with opened(path) as file:
        return split_rows(read_text(file, language))


def split_rows(text: str, separator: str | None = None) -> list[Row]:
    """The rows that are not empty, with cells trimmed. The separator is found if not given."""
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    separator = separator or _find_separator(text)
    try:
        return list(_quoted_rows(text, separator))
    except csv.Error as error:
        if separator != "\t":
            raise InvalidArgument(f"{error}; check the quotation marks") from None
    # In tab-separated and one-column files, quotation marks are often just text.
    lines = enumerate(text.split("\n"), 1)
    return [Row(n, list(map(str.strip, line.split("\t")))) for n, line in lines if line.strip()]


def _quoted_rows(text: str, separator: str, *, strict: bool = True) -> Iterator[Row]:
    padded = separator != " "
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=padded, strict=strict
    )
    number = 1
    try:
        for row in with_pauses(reader):
            if any(cells := [cell.strip() for cell in row]):
                yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {number}: {error}") from None


def _find_separator(text: str) -> str:
    """The separator that splits the most rows into the same number of cells.

    A file with a single column is treated as tab-separated.
    """
    sample = text.lstrip("\n")[: csv.field_size_limit() - 1]
    lines = [line for line in map(str.rstrip, sample.split("\n")) if line]
    if sum("\t" in line for line in lines) * 2 >= len(lines):
        return "\t"

    def regularity(separator: str) -> tuple[float, int]:
        rows = islice(_quoted_rows(sample, separator, strict=False), _SAMPLE_ROWS)
        widths = Counter(len(row.cells) for row in rows)
        total = widths.total()
        if widths.pop(1, 0) * 2 >= total:
            return 0, 0
        width, count = widths.most_common(1)[0]
        return count / total, width

    best = max(",;|", key=regularity)
    return best if regularity(best)[0] else "\t"
