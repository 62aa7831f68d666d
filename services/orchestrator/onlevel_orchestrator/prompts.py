"""What the LLM is asked. The wording is in prompts.toml."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

from onlevel.v1.common_pb2 import Message
from onlevel_meter.levels import Language

WORDING = tomllib.loads((files(__package__) / "prompts.toml").read_text("utf-8"))
# Prompts other than the reply's own show this much of a message, so that they are quick to read.
SHOWN_CHARACTERS = 500


def task_prompt(name: str, language: Language, *inputs: str) -> list[Message]:
    """Builds the few-shot prompt for an auxiliary task, such as rewording or glossing.

    The examples are chat turns, because small models follow those better than instructions.
    """
    task = WORDING[language][name]
    examples = ((task["input"].format(*given), answer) for *given, answer in task["examples"])
    return [
        Message(role="system", content=task["instruction"]),
        *as_turns(examples),
        Message(role="user", content=task["input"].format(*inputs)),
    ]


def as_turns(exchanges: Iterable[Sequence[str]]) -> Iterator[Message]:
    for said, answer in exchanges:
        yield Message(role="user", content=said)
        yield Message(role="assistant", content=answer)
