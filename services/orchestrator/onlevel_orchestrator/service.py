"""The orchestrator service, which implements the Generate, Rewrite, Score and Info calls."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from importlib.metadata import version
from typing import Any

from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.common_pb2 import Vocabulary
from onlevel_meter.levels import Level
from onlevel_meter.placement import level_of
from onlevel_orchestrator.costs import PredictorClient
from onlevel_orchestrator.glosses import ModelGlosses
from onlevel_orchestrator.lesson import Lesson, conversation_lesson
from onlevel_orchestrator.options import Method, Options, check_messages, check_text
from onlevel_orchestrator.ports import Llm, Predictor
from onlevel_orchestrator.recipes import recipe_for
from onlevel_orchestrator.replying import write_reply
from onlevel_orchestrator.reports import rewritten_proto, score_proto
from onlevel_orchestrator.rewriting import rewritten_pieces
from onlevel_orchestrator.task import Task
from onlevel_runtime import metrics
from onlevel_runtime.calls import current_call
from onlevel_runtime.fingerprints import fingerprint
from onlevel_runtime.learners import Learners
from onlevel_runtime.pacing import in_bulk
from onlevel_runtime.progress import progress
from onlevel_runtime.shares import Shares

# A Score call of more characters than this waits its turn behind other large ones.
LARGE_SCORE_CHARACTERS = 5000
MAX_LARGE_SCORES = 32
# A reply may hold two LLM streams. These calls hold five and four, so they count as more replies.
OVERGENERATE_WEIGHT = 3
REWRITE_WEIGHT = 2


class Orchestrator:
    def __init__(
        self,
        llm: Llm,
        predictor: Predictor,
        learners: Learners,
        replies: Shares,
        large_scores: Shares,
        run_ahead: bool,
        tutor_prompts: Mapping[str, str],
        build: str,
    ) -> None:
        """`build` is a fingerprint of the code, the prompts and the predictor's checkpoints."""
        self._build = build
        self._tutor_prompts = tutor_prompts
        self._replies = replies
        self._large_scores = large_scores
        self._run_ahead = run_ahead
        self._llm = llm
        self._predictor = predictor
        self._learners = learners
        self._meter = learners.meter
        self._glosses = ModelGlosses()

    @property
    def open_replies(self) -> int:
        return self._replies.in_use

    async def generate(self, request: api.GenerateRequest) -> AsyncGenerator[api.GenerateResponse]:
        options, usage = Options.parse(request), api.Cost()
        timer = metrics.ReplyTimer(options.level, options.method)
        with self._admitted(OVERGENERATE_WEIGHT if options.method is Method.OVERGENERATE else 1):
            async with aclosing(self._write(request, options, usage)) as responses:
                async for response in responses:
                    if response.HasField("reply"):
                        usage.total_ms = timer.elapsed_s * 1000
                        response.reply.cost.CopyFrom(usage)
                    timer.observe(response)
                    yield response

    async def rewrite(self, request: api.RewriteRequest) -> AsyncGenerator[api.RewriteResponse]:
        options, usage, start = Options.for_rewriting(request), api.Cost(), time.perf_counter()
        with self._admitted(REWRITE_WEIGHT):
            learner, vocabulary = await self._learners.find(options.level, request.vocabulary)
            task = self._task(options, Lesson(self._meter, learner), vocabulary, usage)
            texts, rest = [request.resume.text], request.text[len(request.resume.original) :]
            async with aclosing(rewritten_pieces(task, rest)) as pieces:
                counted_steps = 0
                async for original, text in pieces:
                    metrics.count_tokens(completion=usage.llm_steps - counted_steps)
                    counted_steps = usage.llm_steps
                    texts.append(text)
                    yield api.RewriteResponse(original=original, text=text)
            result = await asyncio.to_thread(rewritten_proto, task, request.text, "".join(texts))
            await self._glosses.fill_in(result.hard_words, task)
            usage.total_ms = (time.perf_counter() - start) * 1000
            result.cost.CopyFrom(usage)
            metrics.observe_rewriting(options.level, result)
            yield api.RewriteResponse(rewritten=result)

    async def score(self, request: api.ScoreRequest) -> api.ScoreResponse:
        check_text(request.text)
        check_messages(request.messages, at_least=0)
        texts = [request.text, *(message.content for message in request.messages)]
        if sum(map(len, texts)) <= LARGE_SCORE_CHARACTERS:
            return await self._score(request, asyncio.to_thread)
        with self._large_scores.hold():
            return await self._score(request, in_bulk)

    async def _score(
        self, request: api.ScoreRequest, run: Callable[[Callable[[], Any]], Awaitable[Any]]
    ) -> api.ScoreResponse:
        level: Level = (
            Level.parse(request.level)
            if request.level
            else await run(lambda: level_of(self._meter, request.text))
        )
        learner, vocabulary = await self._learners.find(level, request.vocabulary)

        def measure() -> api.ScoreResponse:
            lesson = conversation_lesson(self._meter, learner, request.messages)
            report = lesson.explain(request.text, request.messages)
            return score_proto(report, vocabulary.id)

        response: api.ScoreResponse = await run(measure)
        return response

    async def info(self) -> api.InfoResponse:
        llm = await self._llm.describe()
        return api.InfoResponse(
            version=version("onlevel"),
            models=llm.models,
            model_states=llm.model_states,
            levels=Level,
            methods=Method,
            open_replies=self.open_replies,
            open_llm_streams=llm.open_streams,
            control={
                language: "sentence" if text_only else "token"
                for language, text_only in llm.text_only.items()
            },
            fingerprints={
                language: fingerprint([self._build, weights])
                for language, weights in llm.fingerprints.items()
            },
        )

    @contextmanager
    def _admitted(self, weight: int = 1) -> Iterator[None]:
        with (
            self._replies.hold(weight),
            metrics.open_replies.track_inprogress(),
            metrics.key_replies.labels(current_call().key).track_inprogress(),
        ):
            progress.advance()
            yield

    def _task(
        self, options: Options, lesson: Lesson, vocabulary: Vocabulary, usage: api.Cost
    ) -> Task:
        recipe = recipe_for(options)
        return Task(
            options=options,
            lesson=lesson,
            costs=recipe.costs,
            fusion=recipe.fusion,
            llm=self._llm,
            predictor=PredictorClient(self._predictor, options.predictor, vocabulary, usage),
            runs_ahead=self._run_ahead,
            control_kind=recipe.control_kind,
        )

    async def _write(
        self, request: api.GenerateRequest, options: Options, usage: api.Cost
    ) -> AsyncGenerator[api.GenerateResponse]:
        learner, vocabulary = await self._learners.find(options.level, request.vocabulary)
        lesson = await asyncio.to_thread(
            conversation_lesson, self._meter, learner, request.messages, options
        )
        task = self._task(options, lesson, vocabulary, usage)
        wording = self._tutor_prompts.get(options.level.language)
        async with aclosing(write_reply(task, request, wording)) as responses:
            async for response in responses:
                if response.HasField("reply") and recipe_for(options).model_glosses:
                    reply = response.reply
                    await self._glosses.fill_in(
                        [*reply.words, *reply.hard_words, *reply.new_words], task
                    )
                yield response
