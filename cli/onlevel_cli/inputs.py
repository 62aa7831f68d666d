"""The text, or the JSONL rows, that `onlevel score` and `onlevel rewrite` are given."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from onlevel.errors import InvalidArgument
from onlevel_meter.levels import Level

File = Annotated[Path | None, typer.Argument(help="Default: standard input.")]
Jsonl = Annotated[
    bool, typer.Option("--jsonl", help='Read rows {"text", "level"?}; write a row for each.')
]


class TextRow(NamedTuple):
    text: str
    level: Level | None
    fields: dict[str, Any]


def read_input(file: Path | None, level: Level | None) -> str:
    from onlevel_importers.files import naming, opened, read_verbatim

    language = level.language if level else None
    if file is None or str(file) == "-":
        with naming("standard input"):
            return read_verbatim(sys.stdin.buffer, language)
    with opened(file) as stream:
        return read_verbatim(stream, language)


def rows(lines: str, default: Level | None, needs_level: bool) -> Iterator[TextRow]:
    from onlevel_importers.files import json_lines, naming

    for number, row in json_lines(lines):
        with naming(f"line {number}"):
            if not isinstance(row.get("text"), str):
                raise InvalidArgument('expected an object with a string "text"')
            level = Level.parse(str(row["level"])) if row.get("level") else default
            if needs_level and level is None:
                raise InvalidArgument('it has no "level", and --level was not given')
        yield TextRow(row["text"], level, row)
