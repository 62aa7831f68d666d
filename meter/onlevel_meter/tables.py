"""Reads the meter's own data files: `[SECTION]` headings, each followed by its lines."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from onlevel_meter.levels import Language

_TILDES = str.maketrans("~～", "〜〜")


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


def construction_named(entry: str, language: Language) -> str | None:
    """The construction that an entry names, in any letter case and with any kind of tilde."""
    return _construction_names(language).get(entry.strip().lower().translate(_TILDES))


@cache
def _construction_names(language: Language) -> dict[str, str]:
    table = rows(f"{language.name.lower()}/grammar.txt")
    names = (line.split(" = ")[0] for section, line in table if section in language.levels)
    return {name.lower(): name for name in names}
