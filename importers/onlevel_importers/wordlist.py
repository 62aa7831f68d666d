"""A learner's words, and onlevel's own file format for them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from onlevel_importers.sheet import Skipped
from onlevel_importers.text import FORMAT_VERSION
from onlevel_meter.levels import Language

_HEADER = f"#onlevel:{FORMAT_VERSION}\n#separator:tab\n#html:false\n#tags column:2\n"
_PLACES_SHOWN = 3


@dataclass(frozen=True)
class WordList:
    """A learner's known and unknown words. Each word appears once, in only one of the two."""

    known: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    due: tuple[str, ...] = ()
    """The words of an Anki package's cards that are due today, most overdue first."""
    to_practise: tuple[str, ...] = field(default=(), compare=False)
    """An Anki package's due words, or all the words of any other file, in its order."""
    language: Language | None = field(default=None, compare=False)
    """The language that the file was read as."""

    @classmethod
    def from_marks(cls, is_known: dict[str, bool], skipped: Iterable[Skipped] = ()) -> "WordList":
        known = tuple(word for word, mark in is_known.items() if mark)
        unknown = tuple(word for word, mark in is_known.items() if not mark)
        return cls(known, unknown, tuple(skipped))

    @classmethod
    def merge(cls, lists: Iterable["WordList"]) -> "WordList":
        """Every list's words. Where lists disagree, the later one wins."""
        is_known: dict[str, bool] = {}
        for words in lists:
            is_known |= dict.fromkeys(words.known, True) | dict.fromkeys(words.unknown, False)
        return cls.from_marks(is_known)

    def as_unknown(self) -> "WordList":
        """The same list, taken as words that the learner does not know."""
        return replace(self, known=(), unknown=self.known + self.unknown)

    def summary(self) -> str:
        count = len(self.known) + len(self.unknown)
        text = f"Read {count:,} {'entry' if count == 1 else 'entries'}"
        if self.language:
            text += f" as {self.language.name.title()}"
        if self.unknown:
            text += f" ({len(self.unknown):,} not known)"
        if self.due:
            text += f", {len(self.due):,} due today"
        places = defaultdict(list)
        for where, why in self.skipped:
            places[why].append(where)
        reasons = "; ".join(f"{why} ({_first_few(wheres)})" for why, wheres in places.items())
        return f"{text}; skipped {len(self.skipped):,}: {reasons}" if reasons else text

    def to_text(self) -> str:
        """The list in onlevel's format, which Anki imports with the status as a tag."""
        lines = [f"{word}\tknown\n" for word in self.known]
        lines += [f"{word}\tunknown\n" for word in self.unknown]
        return _HEADER + "".join(lines)


def _first_few(places: list[str]) -> str:
    more = len(places) - _PLACES_SHOWN
    return ", ".join(places[:_PLACES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
