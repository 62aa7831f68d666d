"""Generates the evaluation dialogues: one for each script, with each arm as the tutor."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

from tqdm import tqdm

from onlevel_eval.arms import Arm, Chat
from onlevel_eval.scripts import MATERIAL, Script
from onlevel_eval.speakers import Speakers
from onlevel_eval.store import Cache, Turn, digest
from onlevel_meter.levels import Level

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Stage:
    """Runs dialogues between a simulated student and a tutor, caching every message."""

    speakers: Speakers
    cache: Cache
    student: Arm
    rounds: int
    seed: int

    async def play(self, scripts: Sequence[Script], arms: Sequence[Arm], limit: int) -> list[Turn]:
        cases = product(scripts, arms)
        dialogues = await gather("dialogues", lambda case: self._dialogue(*case), cases, limit)
        return [turn for turns in dialogues for turn in turns]

    async def _dialogue(self, script: Script, tutor: Arm) -> list[Turn]:
        history: Chat = []
        system = [{"role": "system", "content": script.instructions}] if script.instructions else []
        turns = []
        for number in range(1, self.rounds + 1):
            # The seed does not depend on the arm. Sharing random numbers reduces the variance of
            # the differences between arms.
            seed = int(digest([self.seed, script.name, script.condition, number])[:7], 16)
            message = script.opener if number == 1 else ""
            if not message:
                seen = _student_prompt(script, history)
                message, _ = await self._generate(self.student, seen, script.student_level, seed)
            history.append({"role": "user", "content": message})
            text, finish_reason = await self._generate(tutor, system + history, script.level, seed)
            turns.append(
                Turn(
                    arm=tutor.name,
                    family=tutor.family,
                    fusion_lambda=tutor.parsed_options.fusion_lambda,
                    model=self.speakers.describe(tutor.source, script.level.language),
                    dialogue=script.name,
                    level=script.level,
                    condition=script.condition,
                    round=number,
                    context=system + history,
                    text=text,
                    finish_reason=finish_reason,
                    answer=script.answer,
                )
            )
            history.append({"role": "assistant", "content": text})
        return turns

    async def _generate(self, arm: Arm, messages: Chat, level: Level, seed: int) -> tuple[str, str]:
        async def ask() -> tuple[str, str]:
            reply = await self.speakers.reply(arm.source, arm.request(messages, level, seed))
            return reply.text, reply.finish_reason

        model = self.speakers.describe(arm.source, level.language)
        version = await self.speakers.fingerprint(arm.source, level)
        cache_key = ["reply", model, version, arm.name, arm.options, messages, level, seed]
        text, finish_reason = await self.cache.get(cache_key, ask)
        return text, finish_reason


def _student_prompt(script: Script, history: Chat) -> Chat:
    """The student model's prompt: the dialogue so far, with user and assistant swapped."""
    wording = MATERIAL["student"][script.level.language]
    facts = {"level": script.student_level, "topic": script.topic}
    other = {"user": "assistant", "assistant": "user"}
    return [
        {"role": "system", "content": wording["system"].format(**facts)},
        {"role": "user", "content": wording["greeting"].format(**facts)},
        *({"role": other[turn["role"]], "content": turn["content"]} for turn in history),
    ]


async def gather(
    label: str, job: Callable[[Item], Awaitable[Result]], items: Iterable[Item], limit: int
) -> list[Result]:
    """Runs `job` on every item, at most `limit` at a time, and returns the results in order."""
    semaphore = asyncio.Semaphore(limit)

    async def work(item: Item) -> Result:
        async with semaphore:
            result = await job(item)
        progress.update()
        return result

    tasks = [asyncio.create_task(work(item)) for item in items]
    progress = tqdm(desc=label, total=len(tasks), disable=None, leave=False)
    try:
        return await asyncio.gather(*tasks)
    finally:
        progress.close()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
