"""What the LLM is asked. The wording is in prompts.toml."""

import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files

from onlevel.v1.common_pb2 import Message
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter

WORDING = tomllib.loads((files(__package__) / "prompts.toml").read_text("utf-8"))
EXAMPLE_WORDS = 150


def with_tutor_prompt(
    messages: Sequence[Message],
    level: Level,
    meter: Meter,
    parts: Sequence[str] = ("tutor",),
    own_wording: str | None = None,
) -> list[Message]:
    """Prepends one system message: the named `parts` of prompts.toml, then the app's own.

    `own_wording` is the operator's, which takes the place of the part named "tutor".
    """
    if not parts:
        return list(messages)
    language = WORDING[level.language]
    texts = [language[part] for part in parts]
    # Listing a level's words takes seconds the first time, so it waits until a prompt shows them.
    words = meter.words_at(level)[:EXAMPLE_WORDS] if "{words}" in "".join(texts) else []
    fields = {"level": level, "words": language["separator"].join(words), **WORDING[level]}
    texts = [text.format(**fields) for text in texts]
    if own_wording:
        # Any other braces in it, such as those of a JSON example, are plain text.
        texts[0] = re.sub(r"\{(level|reader|style)\}", lambda name: fields[name[1]], own_wording)
    texts += [message.content for message in messages if message.role == "system"]
    system = Message(role="system", content="\n\n".join(texts))
    return [system, *(message for message in messages if message.role != "system")]


def task_prompt(name: str, language: Language, *inputs: str) -> list[Message]:
    """Builds the few-shot prompt for an auxiliary task, such as rewording or glossing.

    The examples are chat turns, because small models follow those better than instructions.
    """
    task = WORDING[language][name]
    messages = [Message(role="system", content=task["instruction"])]
    for *given, answer in task["examples"]:
        messages.append(Message(role="user", content=task["input"].format(*given)))
        messages.append(Message(role="assistant", content=answer))
    messages.append(Message(role="user", content=task["input"].format(*inputs)))
    return messages
