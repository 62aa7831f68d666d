"""A blind reading: a sheet of replies with their arms hidden, and the labels that come back."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from onlevel.errors import InvalidArgument
from onlevel_eval.measures import Measured
from onlevel_eval.store import Turn, digest
from onlevel_importers.files import json_lines, naming, opened, read_text


class Labels(BaseModel):
    false: bool
    """It states something untrue, or against what the system message says."""
    dodge: bool
    """It does not answer what the learner asked or said."""
    broken: bool
    """A sentence is ungrammatical, or has a word that does not exist."""


def write_sheet(turns: list[Turn], path: Path) -> int:
    """Returns its number of rows. A reply that two arms share is read once, and counts for both."""
    unlabelled = dict.fromkeys(Labels.model_fields)
    rows = {_name(turn): {"messages": turn.context, "reply": turn.text} for turn in turns}
    with naming(str(path)), path.open("x", encoding="utf-8") as file:
        # The names are hashes, so their order is a shuffle.
        for name in sorted(rows):
            print(
                json.dumps({"id": name, **rows[name], **unlabelled}, ensure_ascii=False), file=file
            )
    return len(rows)


def add_labels(rows: list[Measured], path: Path) -> None:
    """Only what was read in every arm counts, so that the arms stay comparable."""
    labels = _read_labels(path)
    unread = {row.turn.occasion for row in rows if _name(row.turn) not in labels}
    read = [row for row in rows if row.turn.occasion not in unread]
    if not read:
        raise InvalidArgument(
            f"{path}: no message of this run has its replies labelled in every arm"
        )
    for row in read:
        for name, verdict in labels[_name(row.turn)]:
            row.measures[f"read as {name}"] = verdict, 1


def _read_labels(path: Path) -> dict[str, Labels]:
    labels = {}
    with opened(path) as file:
        for number, row in json_lines(read_text(file, None)):
            if any(row.get(name) is not None for name in Labels.model_fields):
                try:
                    labels[str(row["id"]).strip().lower()] = Labels.model_validate(row)
                except (KeyError, ValidationError):
                    needed = f"an id, and true or false for {', '.join(Labels.model_fields)}"
                    raise InvalidArgument(f"line {number} needs {needed}") from None
    return labels


def _name(turn: Turn) -> str:
    return digest([turn.context, turn.text])[:10]
