"""Builds the scripts: the inputs of each evaluation dialogue, which all arms share.

The default topics, questions and prompts are in material.toml.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import product
from pathlib import Path

from onlevel.errors import InvalidArgument
from onlevel_importers.files import json_lines, opened, read_text
from onlevel_importers.sheet import cell
from onlevel_importers.tables import split_rows
from onlevel_meter.levels import Level

MATERIAL = tomllib.loads((files(__package__) / "material.toml").read_text("utf-8"))
_COLUMNS = ("text", "question", "topic", "message")


@dataclass(frozen=True)
class Script:
    name: str
    level: Level
    student_level: Level
    topic: str = ""
    opener: str = ""
    """The student's first message. Without one, the student writes it from the topic."""
    condition: str = ""
    """A subset that is reported separately: an adherence prompt variant, or a questions file."""
    instructions: str = ""
    """A system message for the tutor."""
    answer: list[list[str]] = field(default_factory=list)


def topic_scripts(
    levels: Sequence[Level], student_levels: Sequence[Level], topics: Path | None, limit: int | None
) -> list[Script]:
    given = read_texts(topics) if topics else None
    lists = [given or MATERIAL["topics"][student] for student in student_levels]
    # The student level varies fastest, so that the first `limit` cases cover several levels.
    cases = [
        (student, topic)
        for row in zip(*lists, strict=True)
        for student, topic in zip(student_levels, row, strict=True)
    ]
    return [
        Script(f"{level} tutor, {student} student: {topic}", level, student, topic)
        for level, (student, topic) in product(levels, cases[:limit])
    ]


def opener_scripts(levels: Sequence[Level], openers: Path, limit: int | None) -> list[Script]:
    cases = product(levels, enumerate(read_texts(openers)[:limit], 1))
    return [Script(f"{level} #{n}", level, level, text, text) for level, (n, text) in cases]


def question_scripts(levels: Sequence[Level], path: Path | None, limit: int | None) -> list[Script]:
    questions = read_texts(path) if path else MATERIAL["questions"]
    cases = product(levels, enumerate(questions[:limit], 1), MATERIAL["conditions"].items())
    return [
        Script(f"{level} #{n}", level, level, text, text, condition, wording.format(level=level))
        for level, (n, text), (condition, wording) in cases
    ]


def read_texts(path: Path) -> list[str]:
    """Plain lines, or the `text` of each row in JSONL, CSV or TSV."""
    with opened(path) as file:
        content = read_text(file, None)
        if path.suffix.lower() in (".json", ".jsonl") or content.lstrip().startswith("{"):
            texts = [row.get("text") for _, row in json_lines(content)]
        elif path.suffix.lower() in (".csv", ".tsv"):
            texts = list(_text_column(content))
        else:
            texts = list(content.split("\n"))
        strings = [text.strip() for text in texts if isinstance(text, str)]
        if len(strings) < len(texts) or not any(strings):
            raise InvalidArgument('expected lines of text, or rows that each have a "text"')
    return [text for text in strings if text]


def _text_column(content: str) -> list[str]:
    rows = split_rows(content)
    for index, row in enumerate(rows):
        names = [name.lower() for name in row.cells]
        if column := next((name for name in _COLUMNS if name in names), None):
            return [cell(below, names.index(column)) for below in rows[index + 1 :]]
    raise InvalidArgument(f"no column is named {' or '.join(_COLUMNS)}")
