"""Who is reading: a level, and the words they know or don't."""

from dataclasses import dataclass

from onlevel_meter.levels import Level


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A personal word list, indexed by `Meter.index`."""

    known: frozenset[str]
    unknown: frozenset[str]


@dataclass(frozen=True)
class Learner:
    level: Level
    vocabulary: Vocabulary | None = None
    replaces_level: bool = False
    allowed: frozenset[str] = frozenset()
