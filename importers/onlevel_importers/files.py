"""Reads text files in any common encoding and line ending, gzipped or not."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from bs4.dammit import UnicodeDammit

from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel_meter.levels import Language

MAX_TEXT_BYTES = 64 << 20
_OLDER_ENCODINGS = {
    Language.JAPANESE: ["euc-jp", "cp932"],
    Language.ENGLISH: ["cp1252", "cp932"],
    None: ["euc-jp", "cp932", "cp1252"],
}


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Prefixes the file's name to input errors, and converts `OSError` to `InvalidArgument`."""
    try:
        yield
    except (InvalidArgument, ResourceExhausted) as error:
        error.args = (f"{name}: {error}",)
        raise
    except OSError as error:
        raise InvalidArgument(f"{name}: {error.strerror or error}") from None


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    with naming(str(path)), path.open("rb") as file:
        yield file


def read_text(file: BinaryIO, language: Language | None, limit: int = MAX_TEXT_BYTES) -> str:
    """A file's text, with every line ending as a newline."""
    return read_verbatim(file, language, limit).replace("\r\n", "\n").replace("\r", "\n")


def unwrapped(text: str) -> str:
    """The text without a code fence around it or // comments above it. Lines keep their numbers."""
    text = re.sub(r"\A(\s*+)```\w*\n(.*\n)```\s*+\Z", r"\1\n\2", text, flags=re.DOTALL)
    return re.sub(r"\A(?:\n*+//.*\n)++", lambda found: "\n" * found[0].count("\n"), text)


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
    # Latin-1 can decode any bytes, so falling back to it means that no supported encoding fits.
    encodings = ["utf-8", *_OLDER_ENCODINGS[language], "latin-1"]
    decoded = UnicodeDammit(data, user_encodings=encodings)
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.original_encoding == "latin-1":
        raise InvalidArgument("this is not a text file; save it as CSV or plain text in UTF-8")
    return text


def json_lines(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The number and object of each line that is not empty, with keys in lower case."""
    # Not splitlines(): a JSON string may hold U+2028.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                row = {key.lower(): value for key, value in json.loads(line).items()}
            except (ValueError, AttributeError, RecursionError):
                raise InvalidArgument(f"line {number} is not a JSON object") from None
            yield number, row
