"""Synthetic workloads: learners' questions, and the Predict calls that replies would cause."""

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
"""For each decoding step of a reply, its candidates, best first, with relative probabilities."""

RECORDED_REPLIES = 8
RECORDED_TOKENS = 48
# Predict traffic interleaves this many simulated replies, as a busy server would.
INTERLEAVED_REPLIES = 64

_TOPICS = {
    Language.ENGLISH: "volcanoes, cooking, trains, money, sleep, football, music, the ocean, "
    "computers, gardens, hospitals, movies, winter, elections, coffee, birds, history, airports, "
    "exercise, weddings, the moon, school, farming, newspapers, rivers, shopping, medicine, "
    "museums, dogs, electricity, holidays",
    Language.JAPANESE: "火山, 料理, 電車, お金, 睡眠, サッカー, 音楽, 海, パソコン, 庭, 病院, "
    "映画, 冬, 選挙, コーヒー, 鳥, 歴史, 空港, 運動, 結婚式, 月, 学校, 農業, 新聞, 川, 買い物, "
    "薬, 美術館, 犬, 電気, 夏休み",
}
_TEMPLATES = {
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
    """The topic and template counts are coprime, so every pair occurs before any repeats."""
    topics, templates = _TOPICS[language].split(", "), _TEMPLATES[language]
    return templates[number % len(templates)].format(topics[number % len(topics)])


def common_words(language: Language, size: int) -> Vocabulary:
    return make_vocabulary(islice(filter(str.isalpha, get_frequency_dict(language.value)), size))


async def record(llm: Llm, language: Language) -> list[Recording]:
    """Records the LLM's top-k candidates at each step of a few sampled replies."""

    async def one(number: int) -> Recording:
        asked = Message(role="user", content=question(language, number))
        steps, reply_ids, rng = Recording(), list[int](), random.Random(number)
        async with llm.open(Prompt(messages=[asked], language=language, top_k=50)) as stream:
            for _ in range(RECORDED_TOKENS):
                top_k_response = await stream.candidates(reply_ids)
                weights = [exp(logit - top_k_response.logits[0]) for logit in top_k_response.logits]
                step = {}
                for token, weight in zip(top_k_response.token_bytes, weights, strict=True):
                    # The orchestrator never sends part of a character.
                    with suppress(UnicodeDecodeError):
                        step[token.decode()] = weight
                steps += [step] if any(step) else []
                [choice] = rng.choices(range(len(weights)), weights)
                if not top_k_response.token_bytes[choice]:
                    break
                reply_ids.append(top_k_response.token_ids[choice])
        return steps

    if recordings := [r for r in await asyncio.gather(*map(one, range(RECORDED_REPLIES))) if r]:
        return recordings
    raise FailedPrecondition("the model offered no whole characters to score; give another --model")


def predictor_calls(
    recordings: list[Recording], candidates: int, prefix_characters: int
) -> Iterator[tuple[str, list[str]]]:
    """Yields an endless sequence of prefixes, each with its candidates.

    Each pass through a recording samples its tokens again, with an unseeded generator. Repeated
    texts, within a run or across runs, would inflate the server's cache hit rate.
    """
    rng = random.Random()

    def simulated_reply() -> Iterator[tuple[str, list[str]]]:
        prefix = ""
        while True:
            for step in rng.choice(recordings):
                [drawn] = rng.choices(list(step), list(step.values()))
                others = (text for text in step if text != drawn)
                yield prefix, [drawn, *islice(others, candidates - 1)]
                prefix += drawn
                if len(prefix) > prefix_characters:
                    prefix = ""
                    break
            else:
                prefix = f"{prefix[: prefix_characters - 1]}\n"

    replies = [simulated_reply() for _ in range(INTERLEAVED_REPLIES)]
    # The replies start at staggered positions, so that even a short run sees prefixes of every
    # length.
    for number, reply in enumerate(replies):
        next(islice(reply, number * prefix_characters // 256, None))
    while True:
        yield from map(next, replies)
