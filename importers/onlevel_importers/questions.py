"""The errors for files that can be read in several ways, between which the user must choose."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from onlevel.errors import InvalidArgument


class Choice(NamedTuple):
    value: str
    examples: list[str]
    """A few of the file's entries that the value would select."""

    def __str__(self) -> str:
        return f"{self.value!r} ({', '.join(self.examples)})"


class Question(InvalidArgument):
    """The message names no flag, since the command line and the page ask in different ways."""

    name: ClassVar[str]
    option: ClassVar[str]
    """The reading option that takes a choice's value."""

    def __init__(self, message: str, choices: Sequence[Choice]) -> None:
        super().__init__(f"{message}: {'; '.join(map(str, choices))}")
        self.choices = choices


class AmbiguousColumn(Question):
    name, option = "ambiguous_column", "field"


class OtherLanguage(Question):
    name, option = "other_language", "field"


class AmbiguousStatus(Question):
    """Several of its choices may be taken together."""

    name, option = "ambiguous_status", "known_status"
