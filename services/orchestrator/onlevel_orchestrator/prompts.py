"""What the LLM is asked. The wording is in prompts.toml."""

import tomllib
from importlib.resources import files

from onlevel.v1.common_pb2 import Message
from onlevel_meter.levels import Language

WORDING = tomllib.loads((files(__package__) / "prompts.toml").read_text("utf-8"))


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
