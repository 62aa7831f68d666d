"""Says a text again at the learner's level, one sentence at a time.

Each sentence is rewritten by itself. So time grows with the text, several sentences share the LLM's
batch, and a call that broke off can go on from any piece.
"""

import asyncio
import re
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress

from onlevel.errors import ResourceExhausted
from onlevel_meter.sentences import split_sentences
from onlevel_orchestrator.simplifying import simplified
from onlevel_orchestrator.task import Task

SENTENCES_AT_ONCE = 4
WAITS_FOR_ROOM = 30

_CODE_BLOCK = re.compile(r"^ *(```|~~~).*?(?:^ *\1[`~]* *$|\Z)", re.MULTILINE | re.DOTALL)
# A line was wrapped if the next one starts in lower case, or if it is long and so is no heading.
_WRAPPED_LINE = re.compile(
    r"([\w,;、](?=\r?\n *[a-z])|(?<=.{44})[\w,;]|(?<=.{24})[、ぁ-ヿ一-鿿])"
    r"\r?\n(?= *[^\W\d]| *[\"“(「])"
)
_LINE_MARKER = re.compile(r"(?:(?:#{1,6}|[-*+•]|\d{1,3}[.)]) +|[>・] *)*")


async def rewritten_pieces(task: Task, text: str) -> AsyncGenerator[tuple[str, str]]:
    """Yields (original, rewritten) pairs. The originals join to `text`."""
    pending = deque[tuple[str, str, asyncio.Task[str]]]()

    async def oldest() -> tuple[str, str]:
        layout, sentence, rewriting = pending[0]
        new = await rewriting
        pending.popleft()
        return layout + sentence, layout + new

    try:
        for layout, sentence in _sentences(text):
            pending.append(
                (layout, sentence, asyncio.create_task(_when_there_is_room(task, sentence)))
            )
            if len(pending) == SENTENCES_AT_ONCE:
                yield await oldest()
        while pending:
            yield await oldest()
    finally:
        for *_, rewriting in pending:
            rewriting.cancel()
        await asyncio.gather(*(each for *_, each in pending), return_exceptions=True)


async def _when_there_is_room(task: Task, sentence: str) -> str:
    """A chapter should not be lost because the LLM was busy for a moment."""
    for _ in range(WAITS_FOR_ROOM):
        with suppress(ResourceExhausted):
            return await simplified(task, sentence)
        await asyncio.sleep(1)
    return await simplified(task, sentence)


def _sentences(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence, after the layout that comes before it: space, list markers and code."""
    prose = _CODE_BLOCK.sub(lambda code: "\n" * len(code[0]), text)
    prose, position = _WRAPPED_LINE.sub(lambda line: line[1].ljust(len(line[0])), prose), 0
    for sentence in split_sentences(prose):
        start = prose.index(sentence, position)
        end = start + len(sentence)
        if marker := _LINE_MARKER.match(prose, start, end):
            start = marker.end()
        yield text[position:start], text[start:end]
        position = end
    if text[position:]:
        yield text[position:], ""
