"""The soak test: long-running mixed traffic that checks every response, and looks for leaks."""

import asyncio
import random
from collections import Counter
from contextlib import aclosing
from statistics import median
from time import perf_counter

from onlevel.calls import generate_request
from onlevel.errors import DeadlineExceeded, FailedPrecondition
from onlevel.v1.common_pb2 import Vocabulary
from onlevel.v1.orchestrator_pb2 import GenerateRequest, GenerateResponse
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel.vocabulary import make_vocabulary
from onlevel_load import figures
from onlevel_load.driver import Load, Sample, drive
from onlevel_load.report import Chart, SpeedReport
from onlevel_load.server import Server
from onlevel_load.traffic import common_words, question
from onlevel_meter.levels import Language

METHODS = ["fudge"] * 12 + ["baseline", "baseline", "detailed", "plain", "overgenerate"]
ABANDONED_SHARE = 0.2
VOCABULARIES = 8
MEMORY_READINGS = 60
MAX_MEMORY_GROWTH = 0.05


class Soak:
    def __init__(
        self, server: Server, languages: list[Language], predictors: list[str], float32: bool
    ) -> None:
        self._server = server
        self._levels = [level for language in languages for level in language.levels]
        self._predictors = predictors
        self._float32 = float32
        self._vocabularies = {language: _vocabularies(language) for language in languages}
        self._rng = random.Random(0)
        self._answered: list[tuple[GenerateRequest, str]] = []
        self._done, self._wrong = Counter[str](), Counter[str]()

    async def run(self, load: Load) -> SpeedReport:
        await self._server.client.info()
        memory_mib = {0.0: await self._memory_mib()}
        traffic, start = asyncio.create_task(drive(self._send, load)), perf_counter()
        while perf_counter() - start < load.seconds:
            await asyncio.sleep(load.seconds / MEMORY_READINGS)
            memory_mib[(perf_counter() - start) / 60] = await self._memory_mib()
        run, report = await traffic, SpeedReport()
        figures.add_run(report, run, {})
        report.add("traffic", dict(sorted(self._done.items())))
        lost = sum(bool(sample.error) for sample in run.samples)
        leaked, readings = await self._server.leaked_streams(), list(memory_mib.values())
        # Memory grows legitimately in the first half, while bounded caches fill, so only the last
        # two quarters are compared.
        quarter = max(len(readings) // 4, 1)
        before, after = median(readings[-2 * quarter : -quarter]), median(readings[-quarter:])
        counts = {"wrong": self._wrong.total(), "lost": lost, "leaked_streams": leaked}
        report.add("soak", counts | {"third_quarter_mib": before, "last_quarter_mib": after})
        report.failures += [f"{count} answers: {fault}" for fault, count in self._wrong.items()]
        report.require(not lost, f"{lost} calls failed or went unanswered")
        report.require(not leaked, f"{leaked} streams stayed open")
        report.require(
            after <= before * (1 + MAX_MEMORY_GROWTH), f"memory grew {after / before - 1:.0%}"
        )
        report.charts = [Chart("server memory, MiB, by minute", {"resident": memory_mib})]
        return report

    async def _send(self, sample: Sample) -> None:
        if self._rng.random() < ABANDONED_SHARE:
            await self._rng.choice([self._cancel, self._expire])()
        elif self._answered:
            calls = [self._new_reply, self._repeated_reply, self._score, self._predict]
            await self._rng.choices(calls, [4, 2, 1, 1])[0](sample)
        else:
            await self._new_reply(sample)

    def _request(self) -> GenerateRequest:
        rng, level = self._rng, self._rng.choice(self._levels)
        return generate_request(
            question(level.language, rng.randrange(10_000)),
            level,
            method=rng.choice(METHODS),
            predictor=rng.choice(self._predictors),
            vocabulary=rng.choice(self._vocabularies[level.language]),
            new_words=rng.choice([0, 0, 0, 2]),
            max_tokens=rng.randint(8, 48),
            seed=rng.getrandbits(31),
        )

    async def _new_reply(self, sample: Sample) -> None:
        request = self._request()
        self._answered.append((request, await self._reply(request, sample)))
        self._done["replies"] += 1

    async def _repeated_reply(self, sample: Sample) -> None:
        request, earlier = self._rng.choice(self._answered)
        same = await self._reply(request, sample) == earlier
        self._done["repeated_same" if same else "repeated_different"] += 1
        self._check(same or not self._float32, "the same seed gave another text")

    async def _reply(self, request: GenerateRequest, sample: Sample) -> str:
        whole, text = GenerateResponse(), ""
        async for piece in self._server.client.send(request):
            sample.arrive(len(piece.token_ids))
            whole.MergeFrom(piece)
            text += piece.text
        reply, tokens = whole.reply, len(whole.token_ids)
        self._check(text == reply.text, "the pieces do not join to the text")
        self._check(tokens == reply.completion_tokens <= request.max_tokens, "tokens miscounted")
        self._check(reply.seed == request.seed, "the reply is another request's")
        return text

    async def _cancel(self) -> None:
        wanted = self._rng.randint(1, 5)
        async with aclosing(self._server.client.send(self._request())) as pieces:
            async for piece in pieces:
                if piece.completion_tokens >= wanted:
                    break
        self._done["finished_first" if piece.HasField("reply") else "cancelled"] += 1

    async def _expire(self) -> None:
        # The deadline ranges from 1 ms to about 300 ms, so that it expires anywhere from before the
        # server reads the request to a few tokens into the reply.
        deadline_s = 10 ** self._rng.uniform(-3, -0.5)
        try:
            async with self._server.connect(deadline_s) as client:
                async for _ in client.send(self._request()):
                    pass
            self._done["finished_first"] += 1
        except DeadlineExceeded:
            self._done["expired"] += 1

    async def _score(self, _: Sample) -> None:
        request, text = self._rng.choice(self._answered)
        scored = await self._server.client.score(text, request.level, request.vocabulary)
        missed = sum(word.missed for word in scored.words) / max(len(scored.words), 1)
        within = all(word.start < word.end <= len(text) for word in scored.words)
        self._check(within and scored.tmr == missed, "a score does not fit its text")
        self._done["scores"] += 1

    async def _predict(self, _: Sample) -> None:
        asked, text = self._rng.choice(self._answered)
        cuts = range(self._rng.randint(0, len(text)), len(text) + 1)
        request = PredictRequest(
            level=asked.level,
            predictor=asked.predictor,
            prefix=text[: cuts[0]],
            candidates=[text[cuts[0] : cut] for cut in cuts[:8]],
        )
        scores = (await self._server.predictor.predict(request)).scores
        fit = len(scores) == len(request.candidates) and all(score <= 0 for score in scores)
        self._check(fit, "scores do not fit their candidates")
        self._done["predictions"] += 1

    def _check(self, condition: bool, fault: str) -> None:
        if not condition:
            self._wrong[fault] += 1

    async def _memory_mib(self) -> float:
        if resident := (await self._server.metrics()).get("process_resident_memory_bytes"):
            return resident / 2**20
        raise FailedPrecondition("/metrics has no process_resident_memory_bytes; it needs Linux")


def _vocabularies(language: Language) -> list[Vocabulary | None]:
    words = common_words(language, 1000 * VOCABULARIES).known
    sizes = range(1000, len(words) + 1, 1000)
    own = (
        make_vocabulary(words[50:size], words[40:50], replaces_level=size > 6000) for size in sizes
    )
    return [*own, *[None] * VOCABULARIES]
