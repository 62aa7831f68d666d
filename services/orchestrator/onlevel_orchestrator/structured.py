"""Replies in JSON. The LLM writes the object under its schema, and its strings are then rewritten.

Keys, and strings that the schema fixes, are never touched, so the two kinds of control can't clash.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, Iterator
from dataclasses import replace
from typing import Any

from onlevel.errors import InvalidArgument, Unavailable
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.rewriting import rewritten_pieces
from onlevel_orchestrator.task import Task
from onlevel_runtime.json_grammar import fits, schema_matcher

# A string of fewer words is a term, a name or a quiz's answer, whose exact words are the point.
MIN_WORDS = 3


async def as_json(task: Task, start: Prefix) -> AsyncGenerator[Prefix]:
    if start.text or start.token_ids:
        raise InvalidArgument("resume: a reply in JSON is sent whole")
    matcher = await asyncio.to_thread(schema_matcher, task.options.json_schema)
    draft = await task.ask((), task.options, start=start)
    try:
        document = [json.loads(draft.text)]
    except (ValueError, RecursionError):
        if draft.finish_reason != "length":
            raise Unavailable("the LLM server's reply is not JSON") from None
        yield draft
        return
    originals, easier = list(_strings(document)), dict[str, str]()
    for container, key, text in originals if task.costs else []:
        # Equal strings stay equal, since a quiz's answer repeats one of its choices.
        if text not in easier and len(task.lesson.read(text)) >= MIN_WORDS:
            easier[text] = "".join([new async for _, new in rewritten_pieces(task, text)])
        container[key] = easier.get(text, text)
        if container[key] != text and not fits(matcher, document[0]):
            container[key] = text
    is_changed = any(container[key] != text for container, key, text in originals)
    yield replace(draft, text=json.dumps(document[0], ensure_ascii=False)) if is_changed else draft


def _strings(container: list[Any] | dict[str, Any]) -> Iterator[tuple[Any, Any, str]]:
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        if isinstance(value, str):
            yield container, key, value
        elif isinstance(value, list | dict):
            yield from _strings(value)
