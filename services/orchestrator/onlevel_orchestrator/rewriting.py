"""Says a text again at the learner's level, one sentence at a time."""

from collections.abc import AsyncGenerator

from onlevel_orchestrator.task import Task


async def rewritten_pieces(task: Task, text: str) -> AsyncGenerator[tuple[str, str]]:
    yield text, text
