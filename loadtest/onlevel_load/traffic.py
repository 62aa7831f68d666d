"""What learners ask, and what a predictor is asked while the answers are written."""

import asyncio
import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from math import exp
from typing import TypeAlias

from wordfreq import get_frequency_dict

from onlevel.errors import FailedPrecondition
from onlevel.v1.common_pb2 import Message, Vocabulary
from onlevel.v1.llm_pb2 import Prompt
from onlevel.vocabulary import make_vocabulary
from onlevel_meter.levels import Language
from onlevel_orchestrator.ports import Llm

Recording: TypeAlias = list[dict[str, float]]
"""For each step of a reply, its candidates, best first, with their relative chances."""

RECORDED_REPLIES = 8
RECORDED_TOKENS = 48
# As many replies grow side by side as a busy server writes.
GROWING_REPLIES = 64

_TOPICS = {
    Language.ENGLISH: "volcanoes, cooking, trains, money, sleep, football, music, the ocean, "
    "computers, gardens, hospitals, movies, winter, elections, coffee, birds, history, airports, "
    "exercise, weddings, the moon, school, farming, newspapers, rivers, shopping, medicine, "
    "museums, dogs, electricity, holidays",
    Language.JAPANESE: "火山, 料理, 電車, お金, 睡眠, サッカー, 音楽, 海, パソコン, 庭, 病院, "
    "映画, 冬, 選挙, コーヒー, 鳥, 歴史, 空港, 運動, 結婚式, 月, 学校, 農業, 新聞, 川, 買い物, "
    "薬, 美術館, 犬, 電気, 夏休み",
}
_FRAMES = {
    Language.ENGLISH: [
        "Tell me about {}.",
        "What do you think about {}?",
        "Why are people interested in {}?",
        "I read about {} today. Can you explain more?",
        "Can you tell me a story about {}?",
        "What should a child know about {}?",
        "My friend likes talking about {}. What can I say?",
        "What is the most surprising thing about {}?",
        "How will the future change {}?",
    ],
    Language.JAPANESE: [
        "{}について教えてください。",
        "{}についてどう思いますか。",
        "どうして{}は大切ですか。",
        "今日、{}の本を読みました。",
        "{}の話をしてください。",
        "先生は{}が好きですか。",
        "友だちと{}について話したいです。",
        "日本の{}はどうですか。",
        "{}の思い出はありますか。",
    ],
}


def question(language: Language, number: int) -> str:
    """The counts of topics and frames share no factor, so every pair comes before any repeats."""
    topics, frames = _TOPICS[language].split(", "), _FRAMES[language]
    return frames[number % len(frames)].format(topics[number % len(topics)])


def common_words(language: Language, size: int) -> Vocabulary:
    return make_vocabulary(islice(filter(str.isalpha, get_frequency_dict(language.value)), size))


async def record(llm: Llm, language: Language) -> list[Recording]:
    """The candidates that a real model offers while it writes a few replies."""

    async def one(number: int) -> Recording:
        asked = Message(role="user", content=question(language, number))
        steps, reply_ids, chance = Recording(), list[int](), random.Random(number)
        async with llm.open(Prompt(messages=[asked], language=language, top_k=50)) as stream:
            for _ in range(RECORDED_TOKENS):
                offer = await stream.candidates(reply_ids)
                weights = [exp(logit - offer.logits[0]) for logit in offer.logits]
                step = {}
                for token, weight in zip(offer.token_bytes, weights, strict=True):
                    # The orchestrator never sends part of a character.
                    with suppress(UnicodeDecodeError):
                        step[token.decode()] = weight
                steps += [step] if any(step) else []
                [choice] = chance.choices(range(len(weights)), weights)
                if not offer.token_bytes[choice]:
                    break
                reply_ids.append(offer.token_ids[choice])
        return steps

    if recordings := [r for r in await asyncio.gather(*map(one, range(RECORDED_REPLIES))) if r]:
        return recordings
    raise FailedPrecondition("the model offered no whole characters to score; give another --model")


def predictor_calls(
    recordings: list[Recording], candidates: int, prefix_characters: int
) -> Iterator[tuple[str, list[str]]]:
    """Prefixes and their candidates, without end.

    Each pass through a recording draws its tokens anew, so the texts are new to a server's cache,
    in this run and the next.
    """
    chance = random.Random()

    def growing() -> Iterator[tuple[str, list[str]]]:
        prefix = ""
        while True:
            for step in chance.choice(recordings):
                [drawn] = chance.choices(list(step), list(step.values()))
                others = (text for text in step if text != drawn)
                yield prefix, [drawn, *islice(others, candidates - 1)]
                prefix += drawn
                if len(prefix) > prefix_characters:
                    prefix = ""
                    break
            else:
                prefix = f"{prefix[: prefix_characters - 1]}\n"

    replies = [growing() for _ in range(GROWING_REPLIES)]
    # Out of step from the start, so that a short run sees prefixes of every length.
    for number, reply in enumerate(replies):
        next(islice(reply, number * prefix_characters // 256, None))
    while True:
        yield from map(next, replies)
