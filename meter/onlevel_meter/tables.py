"""Reads the meter's own data files: `[SECTION]` headings, each followed by its lines."""

import re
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


def constructions_named(entry: str, language: Language) -> list[str]:
    """The constructions that an entry names, in any letter case and with any kind of tilde."""
    return _construction_names(language).get(entry.strip().lower().translate(_TILDES), [])


@cache
def _construction_names(language: Language) -> dict[str, list[str]]:
    """Each name, and each 〜 form inside a name: 〜そうだ stands for both 〜そうだ (looks) and
    〜そうだ (hearsay)."""
    names: dict[str, list[str]] = {}
    for section, line in rows(f"{language.name.lower()}/grammar.txt"):
        if section in language.levels:
            name = line.split(" = ")[0]
            for spelling in {name.lower(), *re.findall(r"〜\w+", name)}:
                names.setdefault(spelling, []).append(name)
    return names
