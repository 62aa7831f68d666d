"""Plays every script with every arm as the tutor."""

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
        said: Chat = []
        system = [{"role": "system", "content": script.instructions}] if script.instructions else []
        turns = []
        for number in range(1, self.rounds + 1):
            # Every arm gets the same noise, which makes their differences less of an accident.
            seed = int(digest([self.seed, script.name, script.condition, number])[:7], 16)
            message = script.opener if number == 1 else ""
            if not message:
                seen = _as_the_student_sees_it(script, said)
                message, _ = await self._say(self.student, seen, script.student_level, seed)
            said.append({"role": "user", "content": message})
            text, finish_reason = await self._say(tutor, system + said, script.level, seed)
            turns.append(
                Turn(
                    arm=tutor.name,
                    family=tutor.family,
                    fusion_lambda=tutor.checked.fusion_lambda,
                    model=self.speakers.describe(tutor.source, script.level.language),
                    dialogue=script.name,
                    level=script.level,
                    condition=script.condition,
                    round=number,
                    context=system + said,
                    text=text,
                    finish_reason=finish_reason,
                    answer=script.answer,
                )
            )
            said.append({"role": "assistant", "content": text})
        return turns

    async def _say(self, arm: Arm, messages: Chat, level: Level, seed: int) -> tuple[str, str]:
        async def ask() -> tuple[str, str]:
            reply = await self.speakers.reply(arm.source, arm.request(messages, level, seed))
            return reply.text, reply.finish_reason

        model = self.speakers.describe(arm.source, level.language)
        version = await self.speakers.fingerprint(arm.source, level)
        question = ["reply", model, version, arm.name, arm.options, messages, level, seed]
        text, finish_reason = await self.cache.get(question, ask)
        return text, finish_reason


def _as_the_student_sees_it(script: Script, said: Chat) -> Chat:
    wording = MATERIAL["student"][script.level.language]
    facts = {"level": script.student_level, "topic": script.topic}
    other = {"user": "assistant", "assistant": "user"}
    return [
        {"role": "system", "content": wording["system"].format(**facts)},
        {"role": "user", "content": wording["greeting"].format(**facts)},
        *({"role": other[turn["role"]], "content": turn["content"]} for turn in said),
    ]


async def gather(
    label: str, job: Callable[[Item], Awaitable[Result]], items: Iterable[Item], limit: int
) -> list[Result]:
    """The job's result for each item, from at most `limit` at a time."""
    places = asyncio.Semaphore(limit)

    async def work(item: Item) -> Result:
        async with places:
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
