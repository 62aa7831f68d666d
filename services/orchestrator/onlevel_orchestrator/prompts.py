"""The tutor's system message. The wording is in prompts.toml."""

import tomllib
from collections.abc import Sequence
from importlib.resources import files

from onlevel.v1.common_pb2 import Message
from onlevel_meter.levels import Level
from onlevel_meter.meter import Meter
from onlevel_orchestrator.options import Method

WORDING = tomllib.loads((files(__package__) / "prompts.toml").read_text("utf-8"))
EXAMPLE_WORDS = 150


def with_tutor_prompt(
    messages: Sequence[Message], level: Level, method: Method, meter: Meter
) -> list[Message]:
    """The conversation under one system message: the tutor's, then the app's own."""
    if method is Method.PLAIN:
        return list(messages)
    language = WORDING[level.language]
    parts = [language["tutor"].format(level=level, **WORDING[level])]
    if method is Method.DETAILED:
        words = language["separator"].join(meter.words_at(level)[:EXAMPLE_WORDS])
        parts.append(language["detail"].format(words=words, **WORDING[level]))
    parts += [message.content for message in messages if message.role == "system"]
    system = Message(role="system", content="\n\n".join(parts))
    return [system, *(message for message in messages if message.role != "system")]
