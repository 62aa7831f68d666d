"""Reads the meter's own data files: `[SECTION]` headings, each followed by its lines."""

from collections.abc import Iterator
from importlib.resources import files


def rows(path: str) -> Iterator[tuple[str, str]]:
    """Each line of the table, with the name of its section."""
    section = ""
    for line in files("onlevel_meter").joinpath(path).read_text("utf-8").splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            yield section, line


def entries(path: str) -> Iterator[tuple[str, str]]:
    """Each comma-separated entry of the table, with the name of its section."""
    for section, line in rows(path):
        for entry in line.split(","):
            yield section, entry.strip()
