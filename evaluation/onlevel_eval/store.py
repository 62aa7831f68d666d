"""Reads and writes a run's folder: replies in `run.jsonl`, model outputs in `cache.jsonl`."""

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
    """One tutor reply, with the arm and the context that produced it."""

    arm: str
    family: str
    fusion_lambda: float
    model: str
    dialogue: str
    """The script's name, which is the same in every arm."""
    level: Level
    condition: str
    round: int
    context: Chat
    text: str
    finish_reason: str
    answer: list[list[str]] = []
    """For a factual question, the accepted spellings of each fact that a right reply contains."""

    @property
    def pairing_key(self) -> tuple[str, str, int]:
        """The key that matches this reply with the corresponding replies of the other arms."""
        return self.dialogue, self.condition, self.round


class Scoring(BaseModel):
    """The word lists and models that score a run. A metric whose model is None is skipped."""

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
    """A persistent cache of model outputs.

    Each is keyed by a hash of all its inputs, so a changed setting never reuses a stale result.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / "cache.jsonl"
        self._computations: dict[str, asyncio.Future[Any]] = {}
        with naming(str(self._path)):
            folder.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                file.seek(0)
                # A run that was killed may have left half a line.
                whole, newline, rest = file.read().rpartition(b"\n")
                if not _LINE_START.startswith(rest[: len(_LINE_START)]):
                    raise InvalidArgument("not written by onlevel eval")
                rows = _rows(whole.decode(errors="replace"))
                self._values = {row["key"]: row["value"] for row in rows}
                file.truncate(len(whole + newline))

    async def get(self, inputs: object, compute: Callable[[], Awaitable[Any]]) -> Any:
        """Returns the cached value for `inputs`, or calls `compute` and stores its result.

        Concurrent calls with the same inputs share one computation. A result of None means failure
        and is not stored, so the next run tries again.
        """
        key = digest(inputs)
        if key not in self._values:
            if key not in self._computations:
                self._computations[key] = asyncio.ensure_future(compute())
            value = await self._computations[key]
            if value is not None and key not in self._values:
                self._values[key] = value
                self._append(_line({"key": key, "value": value}))
        return self._values.get(key)

    def _append(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(line)


def hub_fingerprint(name: str, option: str) -> str:
    """The fingerprint of the weights that loading `name` would give now.

    The config is fetched first, because the hub may have a newer revision than the local cache.
    """
    from transformers.utils.hub import cached_file

    from onlevel_runtime.loading import loading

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
