"""Reads the public data sets that the meter is measured on."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from onlevel.errors import InvalidArgument


class Figure(NamedTuple):
    name: str
    value: float
    target: str = ""


def lines(path: Path) -> Iterator[str]:
    if not path.is_file():
        raise InvalidArgument(f"{path}: no such file; docs/meter.md lists what DATA must hold")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        yield from (line.rstrip("\n") for line in file)
