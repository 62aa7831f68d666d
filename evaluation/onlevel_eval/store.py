"""A run's folder. `run.jsonl` holds its turns, and `cache.jsonl` every model's answers."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ValidationError

from onlevel.errors import InvalidArgument
from onlevel_eval.arms import Chat
from onlevel_importers.files import json_lines, naming
from onlevel_meter.levels import Level
from onlevel_runtime.fingerprints import weights_fingerprint

FORMAT_VERSION = 1
_LINE_START = b'{"format_version"'

Kind: TypeAlias = Literal["selfchat", "adherence", "facts"]


class Turn(BaseModel):
    """One reply of the tutor's."""

    arm: str
    family: str
    fusion_lambda: float
    model: str
    dialogue: str
    """The same in every arm."""
    level: Level
    condition: str
    round: int
    context: Chat
    text: str
    finish_reason: str
    answer: list[list[str]] = []
    """For a question of fact: a right reply holds one spelling from each list."""

    @property
    def occasion(self) -> tuple[str, str, int]:
        """What this reply has in common with its counterparts in the other arms."""
        return self.dialogue, self.condition, self.round


class Scoring(BaseModel):
    """What a run is judged by. Whatever is None is left out of the report."""

    lists: Path | None = None
    perplexity: str | None = None
    judge: str | None = None
    classifier: str | None = None
    thresholds: Path | None = None
    entailment: str | None = None
    labels: Path | None = None


class Run(BaseModel):
    kind: Kind
    scoring: Scoring
    turns: list[Turn]

    def save(self, folder: Path) -> None:
        rows = [self.model_dump(mode="json", exclude={"turns"})]
        rows += [turn.model_dump(mode="json") for turn in self.turns]
        unfinished = folder / "run.jsonl.part"
        unfinished.write_text("".join(map(_line, rows)), "utf-8")
        unfinished.replace(folder / "run.jsonl")

    @classmethod
    def load(cls, folder: Path) -> "Run":
        path = folder / "run.jsonl"
        with naming(str(path)):
            try:
                header, *turns = _rows(path.read_text("utf-8-sig"))
                return cls.model_validate(header | {"turns": turns})
            except ValidationError as error:
                problem = error.errors()[0]
                raise InvalidArgument(f"{problem['loc'][-1]}: {problem['msg']}") from None
            except ValueError:
                raise InvalidArgument("not a run's file") from None


class Cache:
    """Answers by the hash of their whole question, so a changed setting can't reuse a stale one."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "cache.jsonl"
        self._asked: dict[str, asyncio.Future[Any]] = {}
        with naming(str(self._path)):
            folder.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                file.seek(0)
                # A run that was killed may have left half a line.
                whole, newline, rest = file.read().rpartition(b"\n")
                if not _LINE_START.startswith(rest[: len(_LINE_START)]):
                    raise InvalidArgument("not written by onlevel eval")
                rows = _rows(whole.decode(errors="replace"))
                self._known = {row["key"]: row["value"] for row in rows}
                file.truncate(len(whole + newline))

    async def get(self, question: object, ask: Callable[[], Awaitable[Any]]) -> Any:
        """The stored answer, or a new one. None, for a failure, is not stored."""
        key = digest(question)
        if key not in self._known:
            if key not in self._asked:
                self._asked[key] = asyncio.ensure_future(ask())
            value = await self._asked[key]
            if value is not None and key not in self._known:
                self._known[key] = value
                self._append(_line({"key": key, "value": value}))
        return self._known.get(key)

    def _append(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(line)


def hub_fingerprint(name: str, option: str) -> str:
    """Of the weights that loading `name` would give now, which may be newer than those on disk."""
    from transformers.utils.hub import cached_file

    from onlevel_runtime.models import loading

    with loading(name, option):
        cached_file(name, "config.json")
    return weights_fingerprint(name)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _line(row: dict[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION} | row, ensure_ascii=False) + "\n"


def _rows(text: str) -> Iterator[dict[str, Any]]:
    for _, row in json_lines(text):
        if row.get("format_version") != FORMAT_VERSION:
            raise InvalidArgument("not written by onlevel eval, or by a later release of it")
        yield row
