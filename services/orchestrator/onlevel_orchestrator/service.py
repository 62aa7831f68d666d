"""Generate, Score and Info."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from importlib.metadata import version

from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.llm_pb2 import Prompt
from onlevel_meter.levels import Level
from onlevel_orchestrator.control import Control
from onlevel_orchestrator.decoding import Decoder
from onlevel_orchestrator.draft import Draft
from onlevel_orchestrator.lesson import Lesson, with_own_words
from onlevel_orchestrator.offers import Offers
from onlevel_orchestrator.options import MAX_CHARACTERS, Method, Options, Preset
from onlevel_orchestrator.ports import Llm, Predictor
from onlevel_orchestrator.prompts import with_tutor_prompt
from onlevel_orchestrator.reports import score_proto, word_proto
from onlevel_orchestrator.shortcuts import latest_replies
from onlevel_runtime import metrics
from onlevel_runtime.learners import Learners

OVERGENERATED_DRAFTS = 5


class Orchestrator:
    def __init__(
        self, llm: Llm, predictor: Predictor, learners: Learners, max_replies: int, run_ahead: bool
    ) -> None:
        self._max_replies = max_replies
        self._run_ahead = run_ahead
        self._llm = llm
        self._predictor = predictor
        self._learners = learners
        self._meter = learners.meter
        self.open_replies = 0

    async def generate(self, request: api.GenerateRequest) -> AsyncGenerator[api.GenerateResponse]:
        options, cost = Options.parse(request), api.Cost()
        if self.open_replies >= self._max_replies:
            raise ResourceExhausted(f"{self._max_replies} replies are in progress; try again soon")
        timer = metrics.ReplyTimer(options.level, options.method)
        self.open_replies += 1
        metrics.open_replies.inc()
        try:
            learner, vocabulary = await self._learners.find(options.level, request.vocabulary)
            learner = await asyncio.to_thread(
                with_own_words, self._meter, learner, request.messages
            )
            lesson = Lesson(self._meter, learner, vocabulary, options.new_words)
            overgenerates = options.method is Method.OVERGENERATE and not request.resume.token_ids
            write = self._best_of_several if overgenerates else self._write
            async with aclosing(write(request, options, lesson, cost)) as responses:
                async for response in responses:
                    if response.HasField("reply"):
                        cost.total_ms = timer.elapsed_s * 1000
                        response.reply.cost.CopyFrom(cost)
                    timer.observe(response)
                    yield response
        finally:
            self.open_replies -= 1
            metrics.open_replies.dec()

    async def score(self, request: api.ScoreRequest) -> api.ScoreResponse:
        if len(request.text) > MAX_CHARACTERS:
            raise InvalidArgument(f"text: more than {MAX_CHARACTERS:,} characters")
        learner, vocabulary = await self._learners.find(
            Level.parse(request.level), request.vocabulary
        )
        return await asyncio.to_thread(
            lambda: score_proto(self._meter.score(request.text, learner), vocabulary.id)
        )

    async def info(self) -> api.InfoResponse:
        llm = await self._llm.describe()
        return api.InfoResponse(
            version=version("onlevel"),
            models=llm.models,
            levels=Level,
            methods=Method,
            open_replies=self.open_replies,
            open_llm_streams=llm.open_streams,
        )

    async def _write(
        self, request: api.GenerateRequest, options: Options, lesson: Lesson, cost: api.Cost
    ) -> AsyncGenerator[api.GenerateResponse]:
        messages = with_tutor_prompt(request.messages, options.level, options.method, self._meter)
        prompt = Prompt(messages=messages, language=options.level.language, top_k=options.top_k)
        draft = Draft(request.resume, options.stop, options.max_tokens)
        control = Control(self._predictor, lesson, options, cost, latest_replies(messages))
        last = api.GenerateResponse(completion_tokens=len(draft.token_ids))
        # The paper's fusion overrules the LLM too often for guessing to pay.
        runs_ahead = self._run_ahead and options.preset is not Preset.PAPER
        async with (
            self._llm.open(prompt) as stream,
            aclosing(Offers(stream, cost, runs_ahead)) as offers,
        ):
            async for piece in Decoder(offers, control, draft, options).run():
                if draft.finish_reason:
                    last = piece
                else:
                    yield piece
        report = self._meter.score(draft.text, lesson.learner)
        last.reply.CopyFrom(
            api.Reply(
                text=draft.text,
                finish_reason=draft.finish_reason,
                tmr=report.tmr,
                hard_words=[word_proto(word) for word in report.words if word.missed],
                new_words=map(word_proto, lesson.new_words(draft.text)),
                prompt_tokens=offers.prompt_tokens,
                completion_tokens=len(draft.token_ids),
                seed=options.seed,
                vocabulary_id=lesson.vocabulary.id,
            )
        )
        yield last

    async def _best_of_several(
        self, request: api.GenerateRequest, options: Options, lesson: Lesson, cost: api.Cost
    ) -> AsyncGenerator[api.GenerateResponse]:
        """Of several uncontrolled drafts, the one with the lowest miss rate, then the shortest."""

        async def whole(seed: int) -> api.GenerateResponse:
            merged = api.GenerateResponse()
            async for piece in self._write(request, replace(options, seed=seed), lesson, cost):
                merged.MergeFrom(piece)
            merged.text, merged.reply.seed = merged.reply.text, options.seed
            return merged

        seeds = [options.seed ^ (number << 32) for number in range(OVERGENERATED_DRAFTS)]
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(whole(seed)) for seed in seeds]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        drafts = [task.result() for task in tasks]
        # An empty reply has no hard words, and no use.
        yield min(drafts, key=lambda d: (not d.text.strip(), d.reply.tmr, d.completion_tokens))
