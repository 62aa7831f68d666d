"""Asks the LLM for the gist of its answer: the word or two that a reply has to arrive at."""

from contextlib import suppress

from onlevel_orchestrator.meaning import Meaning
from onlevel_orchestrator.options import Options
from onlevel_orchestrator.prompts import SHOWN_CHARACTERS, task_prompt
from onlevel_orchestrator.task import NO_ROOM, Task

MAX_GIST_TOKENS = 8


async def learn_gist(task: Task, meaning: Meaning) -> None:
    """Asks at most once a reply, and only if the question has a short answer."""
    if not meaning.lacks_gist:
        return
    passage = "\n".join(turn.content for turn in task.conversation if turn.role == "system")
    shown = passage if len(passage) <= SHOWN_CHARACTERS else ""
    question = f"{shown}\n{task.conversation[-1].content[-SHOWN_CHARACTERS:]}".strip()
    level = task.options.level
    options, gist = Options(level, temperature=0, max_tokens=MAX_GIST_TOKENS, stop=("\n",)), ""
    with suppress(*NO_ROOM):
        gist = (await task.ask(task_prompt("gist", level.language, question), options)).text
    meaning.expect(gist)
