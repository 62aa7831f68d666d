"""Best-of-n sampling: write several whole replies, and keep the easiest."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import TypeVar

from onlevel.v1.orchestrator_pb2 import Reply
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.sampling import derived_seed

DRAFTS = 5

Draft = TypeVar("Draft", Prefix, Reply)


async def easiest_draft(
    write: Callable[[int], Coroutine[None, None, Draft]], seed: int, lesson: Lesson
) -> Draft:
    """The draft with the lowest miss rate, then the shortest. `write` makes one from a seed."""

    def rank(draft: Draft) -> tuple[bool, float, int]:
        # An empty reply has no hard words, but it is of no use, so it comes last.
        return not draft.text.strip(), lesson.score(draft.text).tmr, len(draft.text)

    try:
        async with asyncio.TaskGroup() as group:
            drafts = [group.create_task(write(derived_seed(seed, n))) for n in range(DRAFTS)]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return min((draft.result() for draft in drafts), key=rank)
