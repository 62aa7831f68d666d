"""The orchestrator service, which implements the Generate, Score and Info calls."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from importlib.metadata import version

from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.common_pb2 import Vocabulary
from onlevel_meter.levels import Level
from onlevel_orchestrator.costs import PredictorClient
from onlevel_orchestrator.glosses import ModelGlosses
from onlevel_orchestrator.lesson import Lesson, with_own_words
from onlevel_orchestrator.options import MAX_CHARACTERS, Method, Options, check_messages
from onlevel_orchestrator.ports import Llm, Predictor
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.prompts import with_tutor_prompt
from onlevel_orchestrator.recipes import recipe_for
from onlevel_orchestrator.reports import piece_proto, reply_proto, score_proto
from onlevel_orchestrator.task import Task
from onlevel_runtime import metrics
from onlevel_runtime.fingerprints import fingerprint
from onlevel_runtime.learners import Learners


class Orchestrator:
    def __init__(
        self,
        llm: Llm,
        predictor: Predictor,
        learners: Learners,
        max_replies: int,
        run_ahead: bool,
        tutor_prompts: Mapping[str, str],
        build: str,
    ) -> None:
        """`build` is a fingerprint of the code, the prompts and the predictor's checkpoints."""
        self._build = build
        self._tutor_prompts = tutor_prompts
        self._max_replies = max_replies
        self._run_ahead = run_ahead
        self._llm = llm
        self._predictor = predictor
        self._learners = learners
        self._meter = learners.meter
        self._glosses = ModelGlosses()
        self.open_replies = 0

    async def generate(self, request: api.GenerateRequest) -> AsyncGenerator[api.GenerateResponse]:
        options, usage = Options.parse(request), api.Cost()
        if self.open_replies >= self._max_replies:
            raise ResourceExhausted(f"{self._max_replies} replies are in progress; try again soon")
        timer = metrics.ReplyTimer(options.level, options.method)
        self.open_replies += 1
        metrics.open_replies.inc()
        try:
            async with aclosing(self._write(request, options, usage)) as responses:
                async for response in responses:
                    if response.HasField("reply"):
                        usage.total_ms = timer.elapsed_s * 1000
                        response.reply.cost.CopyFrom(usage)
                    timer.observe(response)
                    yield response
        finally:
            self.open_replies -= 1
            metrics.open_replies.dec()

    async def score(self, request: api.ScoreRequest) -> api.ScoreResponse:
        if len(request.text) > MAX_CHARACTERS:
            raise InvalidArgument(f"text: more than {MAX_CHARACTERS:,} characters")
        check_messages(request.messages, at_least=0)
        lesson, vocabulary = await self._lesson(request, new_words=0)
        return await asyncio.to_thread(
            lambda: score_proto(lesson.explain(request.text, request.messages), vocabulary.id)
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
            control={
                language: "sentence" if text_only else "token"
                for language, text_only in llm.text_only.items()
            },
            fingerprints={
                language: fingerprint([self._build, weights])
                for language, weights in llm.fingerprints.items()
            },
        )

    async def _lesson(
        self, request: api.GenerateRequest | api.ScoreRequest, new_words: int
    ) -> tuple[Lesson, Vocabulary]:
        """What the request's learner knows. Generate and Score share this, so they agree."""
        level = Level.parse(request.level)
        learner, vocabulary = await self._learners.find(level, request.vocabulary)
        learner = await asyncio.to_thread(with_own_words, self._meter, learner, request.messages)
        return Lesson(self._meter, learner, new_words), vocabulary

    async def _write(
        self, request: api.GenerateRequest, options: Options, usage: api.Cost
    ) -> AsyncGenerator[api.GenerateResponse]:
        recipe, level = recipe_for(options), options.level
        lesson, vocabulary = await self._lesson(request, options.new_words)
        wording = self._tutor_prompts.get(level.language)
        messages = with_tutor_prompt(request.messages, level, self._meter, recipe.prompt, wording)
        task = Task(
            conversation=request.messages,
            prompt=messages,
            options=options,
            lesson=lesson,
            costs=recipe.costs,
            fusion=recipe.fusion,
            llm=self._llm,
            predictor=PredictorClient(self._predictor, options.predictor, vocabulary, usage),
            runs_ahead=self._run_ahead,
            control_kind=recipe.control_kind,
        )
        sent = latest = Prefix(request.resume.text, tuple(request.resume.token_ids))
        if len(sent.token_ids) >= options.max_tokens:
            latest = sent.finish("length")
        async with aclosing(recipe.search(task, latest)) as prefixes:
            async for latest in prefixes:
                if not latest.finish_reason and latest.can_be_sent(options.stop):
                    yield piece_proto(sent, latest)
                    sent = latest
        last = piece_proto(sent, latest)
        last.reply.CopyFrom(await asyncio.to_thread(reply_proto, task, latest))
        if recipe.model_glosses:
            await self._glosses.fill_in(last.reply, task)
        yield last
