"""Delimited text as people save it: any usual separator, encoding and line ending."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bs4.dammit import UnicodeDammit

from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel_meter.levels import Language

MAX_TEXT_BYTES = 64 << 20
_SAMPLE_ROWS = 200
_OLDER_ENCODINGS = {
    Language.JAPANESE: ["euc-jp", "cp932"],
    Language.ENGLISH: ["cp1252", "cp932"],
    None: ["euc-jp", "cp932", "cp1252"],
}
_EXCEL_HINT = re.compile(r'\A"?sep=(.)"?[\t,;]*(?=\n)', re.IGNORECASE)


class Row(NamedTuple):
    number: int
    """The line on which the row starts, from 1."""
    cells: list[str]


def read_rows(path: Path, language: Language | None = None) -> list[Row]:
    """The rows of a CSV, TSV or one-column file that are not empty. It may be gzipped."""
    with opened(path) as file:
        return split_rows(read_text(file, language))


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts a file's name in front of any refusal."""
    try:
        yield
    except (InvalidArgument, ResourceExhausted) as error:
        raise type(error)(f"{name}: {error}") from None
    except OSError as error:
        raise InvalidArgument(f"{name}: {error.strerror or error}") from None


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    with naming(str(path)), path.open("rb") as file:
        yield file


def read_text(file: BinaryIO, language: Language | None, limit: int = MAX_TEXT_BYTES) -> str:
    """A file's text, with every line ending as a newline."""
    return read_verbatim(file, language, limit).replace("\r\n", "\n").replace("\r", "\n")


def read_verbatim(file: BinaryIO, language: Language | None, limit: int = MAX_TEXT_BYTES) -> str:
    """A file's text, unpacked if gzipped."""
    data = file.read(limit + 1)
    if data.startswith(b"\x1f\x8b") and len(data) <= limit:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InvalidArgument(f"the gzip data is damaged ({error})") from None
    if len(data) > limit:
        raise ResourceExhausted(f"the text is over the limit of {limit >> 20} MiB")
    return decode(data, language)


def decode(data: bytes, language: Language | None = None) -> str:
    """The text that the bytes hold, without a byte-order mark."""
    if not data:
        return ""
    # Latin-1 decodes any bytes, so getting that far means that no real encoding fits.
    encodings = ["utf-8", *_OLDER_ENCODINGS[language], "latin-1"]
    decoded = UnicodeDammit(data, user_encodings=encodings)
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.original_encoding == "latin-1":
        raise InvalidArgument("this is not a text file; save it as CSV or plain text in UTF-8")
    return text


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
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {number}: {error}") from None


def _find_separator(text: str) -> str:
    """The mark that cuts most rows into the same number of cells. One column counts as tabs."""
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
