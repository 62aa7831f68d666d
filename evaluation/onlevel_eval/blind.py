"""Blind review: exports replies without their arm names, and imports the reader's labels."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from onlevel.errors import InvalidArgument
from onlevel_eval.measures import Measured
from onlevel_eval.store import Turn, digest
from onlevel_importers.files import json_lines, naming, opened, read_text


class Labels(BaseModel):
    false: bool
    """The reply states something untrue, or contradicts the system message."""
    dodge: bool
    """The reply does not answer what the learner asked or said."""
    broken: bool
    """A sentence is ungrammatical, or has a word that does not exist."""


def write_sheet(turns: list[Turn], path: Path) -> int:
    """Writes the replies to be labelled, and returns the number of rows written.

    A reply that is identical in two arms gets one row, and its labels count for both arms.
    """
    unlabelled = dict.fromkeys(Labels.model_fields)
    rows = {_reply_id(turn): {"messages": turn.context, "reply": turn.text} for turn in turns}
    with naming(str(path)), path.open("x", encoding="utf-8") as file:
        # The ids are hashes, so sorting by id shuffles the rows and hides which arm wrote each.
        for name in sorted(rows):
            print(
                json.dumps({"id": name, **rows[name], **unlabelled}, ensure_ascii=False), file=file
            )
    return len(rows)


def add_labels(rows: list[Measured], path: Path) -> None:
    """Adds the reader's labels to the rows' measures.

    A message counts only if its replies were labelled in every arm, so that all arms are compared
    on the same messages.
    """
    labels = _read_labels(path)
    unread = {row.turn.pairing_key for row in rows if _reply_id(row.turn) not in labels}
    read = [row for row in rows if row.turn.pairing_key not in unread]
    if not read:
        raise InvalidArgument(
            f"{path}: no message of this run has its replies labelled in every arm"
        )
    for row in read:
        for name, verdict in labels[_reply_id(row.turn)]:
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


def _reply_id(turn: Turn) -> str:
    return digest([turn.context, turn.text])[:10]
