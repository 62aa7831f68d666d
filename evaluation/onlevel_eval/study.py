"""Turns study mode's exports into the table of the paper's human evaluation."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal, get_args

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from onlevel.errors import InvalidArgument
from onlevel_eval.correlation import spearman
from onlevel_importers.files import opened, read_text

Method = Literal["baseline", "detailed", "overgenerate", "fudge"]
Rating = Annotated[int, Field(ge=1, le=10)]


class Span(BaseModel):
    start: int
    end: int


class Round(BaseModel):
    words: list[Span]
    marked: list[Span]
    understood: bool | None
    """None until the participant has answered."""

    @property
    def tmr(self) -> float:
        """The token miss rate: the share of words that overlap a span marked by the participant."""
        missed = [
            any(span.start < word.end and word.start < span.end for span in self.marked)
            for word in self.words
        ]
        return fmean(missed or [0])


class Ratings(BaseModel):
    understandable: Rating
    effortful: Rating
    comfortable: Rating
    natural: Rating
    again: Rating


class Conversation(BaseModel):
    method: Method
    rounds: list[Round]
    ratings: Ratings | None = None

    @property
    def answered(self) -> list[Round]:
        return [turn for turn in self.rounds if turn.understood is not None]


class Session(BaseModel):
    format: Literal["onlevel-study"]
    version: Literal[1]
    id: str
    conversations: list[Conversation]
    exported: AwareDatetime = datetime.min.replace(tzinfo=UTC)

    @property
    def progress(self) -> int:
        return sum(len(talk.answered) + bool(talk.ratings) for talk in self.conversations)


@dataclass(frozen=True)
class Results:
    sessions: int
    methods: dict[str, dict[str, float | None]]
    correlation: float | None
    """Spearman's ρ between a round's TMR and "not understood". None if either is constant."""


def read_sessions(paths: Iterable[Path]) -> list[Session]:
    """Reads exported sessions from files, or from the JSON files in folders.

    If a session was exported more than once, only its latest export is kept.
    """
    files = [
        f for path in paths for f in (sorted(path.glob("*.json")) if path.is_dir() else [path])
    ]
    exports = sorted(((_read_session(f), f) for f in files), key=lambda pair: _recency(*pair))
    return list({session.id: session for session, _ in exports}.values())


def summarize(sessions: list[Session]) -> Results:
    talks = [talk for session in sessions for talk in session.conversations]
    pairs = [(turn.tmr, not turn.understood) for talk in talks for turn in talk.answered]
    if not pairs:
        raise InvalidArgument("there is no export with an answered round")
    varied = all(len(set(values)) > 1 for values in zip(*pairs, strict=True))
    methods = {name: _row([t for t in talks if t.method == name]) for name in get_args(Method)}
    return Results(len(sessions), methods, spearman(pairs) if varied else None)


def _read_session(path: Path) -> Session:
    with opened(path) as file:
        try:
            return Session.model_validate_json(read_text(file, None))
        except ValidationError as failure:
            error = failure.errors()[0]
            cause = ": ".join(filter(None, [".".join(map(str, error["loc"])), error["msg"]]))
            raise InvalidArgument(f"not a study export that this version reads ({cause})") from None


def _recency(session: Session, path: Path) -> tuple[int, datetime, int, int]:
    """A session only ever grows. Between corrections, the export's own time decides.

    An export may not have one. The number that a browser gives a second download, as in
    "study (1).json", is then a better guide than the file's time, which copying changes.
    """
    number = re.search(r"\((\d+)\)$", path.stem)
    copy = int(number[1]) if number else 0
    return session.progress, session.exported, copy, path.stat().st_mtime_ns


def _row(talks: list[Conversation]) -> dict[str, float | None]:
    rounds = [turn for talk in talks for turn in talk.answered]
    ratings = [talk.ratings for talk in talks if talk.ratings]
    samples = {
        "not_understood_percent": [100.0 * (not turn.understood) for turn in rounds],
        "tmr_percent": [100 * turn.tmr for turn in rounds],
        **{name: [getattr(given, name) for given in ratings] for name in Ratings.model_fields},
    }
    means = {name: fmean(values) if values else None for name, values in samples.items()}
    return {"rounds": len(rounds), **means}
