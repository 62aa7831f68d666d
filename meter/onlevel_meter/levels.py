"""The supported languages and their proficiency levels."""

from enum import StrEnum
from functools import cached_property

from onlevel.errors import InvalidArgument


class Language(StrEnum):
    JAPANESE = "ja"
    ENGLISH = "en"

    @cached_property
    def levels(self) -> tuple["Level", ...]:
        """This language's levels, easiest first."""
        return tuple(level for level in Level if level.language is self)


class Level(StrEnum):
    """A JLPT or CEFR level. Compare levels by `rank`: as strings, N5 sorts after N1."""

    N5 = "N5"
    N4 = "N4"
    N3 = "N3"
    N2 = "N2"
    N1 = "N1"
    A1 = "A1"
    A2 = "A2"
    B1 = "B1"
    B2 = "B2"
    C1 = "C1"
    C2 = "C2"

    @classmethod
    def parse(cls, name: str) -> "Level":
        try:
            return cls(name.strip().upper())
        except ValueError:
            raise InvalidArgument(f"level: {name[:20]!r} is not one of {', '.join(cls)}") from None

    @cached_property
    def language(self) -> Language:
        return Language.JAPANESE if self.startswith("N") else Language.ENGLISH

    @cached_property
    def rank(self) -> int:
        """0 for the easiest level of the language."""
        return self.language.levels.index(self)
