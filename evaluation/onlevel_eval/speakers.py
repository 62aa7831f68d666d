"""Generates replies from an arm's source: a local model, an onlevel server or an endpoint."""

import asyncio
from functools import cache
from typing import Any

from onlevel.async_client import AsyncClient
from onlevel.calls import generate_request
from onlevel.errors import Unavailable
from onlevel.v1.orchestrator_pb2 import GenerateRequest, Reply
from onlevel_eval.arms import Source
from onlevel_host.assembly import Services
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter
from onlevel_orchestrator.lesson import Lesson, with_own_words
from onlevel_orchestrator.options import Method, Options
from onlevel_orchestrator.overgenerate import easiest_draft
from onlevel_orchestrator.recipes import recipe_for
from onlevel_orchestrator.tutor_prompt import with_tutor_prompt
from onlevel_runtime.fingerprints import code_fingerprint
from onlevel_settings import load_settings


class Speakers:
    """Holds one model or connection for each source. Use it within one event loop."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._services = cache(lambda model: Services(load_settings(llm={"model": model})))
        self._client = cache(lambda source: AsyncClient(source.server, api_key=source.api_key))
        self._endpoint = cache(HostedModel)
        self._fingerprint = cache(lambda *key: asyncio.create_task(self._find_fingerprint(*key)))

    def describe(self, source: Source, language: Language) -> str:
        if address := source.server or source.endpoint:
            return f"{source.model or 'onlevel'} at {address}"
        settings = self._services(source.model).settings
        changed = settings.predictor.model_dump(exclude_defaults=True)
        return f"{settings.llm.models[language]}{f', predictor {changed}' if changed else ''}"

    async def fingerprint(self, source: Source, level: Level) -> str:
        """A cache-key component that changes with the source's code, weights and settings."""
        return str(await asyncio.shield(self._fingerprint(source, level.language)))

    async def _find_fingerprint(self, source: Source, language: Language) -> str:
        if source.endpoint:
            return code_fingerprint()
        # A server reports fingerprints only for loaded models, so a one-token request loads it.
        await self.reply(
            source, generate_request("Hi", language.levels[0], method="plain", max_tokens=1)
        )
        server = (
            self._client(source) if source.server else self._services(source.model).orchestrator
        )
        return (await server.info()).fingerprints.get(language, "")

    async def reply(self, source: Source, request: GenerateRequest) -> Reply:
        if source.endpoint:
            return await self._hosted(self._endpoint(source), request)
        if source.server:
            responses = self._client(source).send(request)
        else:
            responses = self._services(source.model).orchestrator.generate(request)
        return [response async for response in responses][-1].reply

    async def _hosted(self, endpoint: "HostedModel", request: GenerateRequest) -> Reply:
        options, meter = Options.parse(request), self._meter
        prompt = with_tutor_prompt(
            request.messages, Lesson(meter, Learner(options.level)), recipe_for(options).prompt
        )
        messages = [{"role": turn.role, "content": turn.content} for turn in prompt]
        shared = ("temperature", "top_p", "max_tokens", "presence_penalty", "frequency_penalty")
        sampling = {name: getattr(options, name) for name in shared}

        async def write(seed: int) -> Reply:
            return await endpoint.complete(messages, seed=seed, **sampling)

        if options.method is not Method.OVERGENERATE:
            return await write(options.seed)
        learner = with_own_words(meter, Learner(options.level), request.messages)
        return await easiest_draft(write, options.seed, Lesson(meter, learner, new_words=0))


class HostedModel:
    def __init__(self, source: Source) -> None:
        import openai

        self._source = source
        # Without an explicit key, the library would send OPENAI_API_KEY to this endpoint.
        self._client = openai.AsyncOpenAI(
            base_url=source.endpoint, api_key=source.api_key or "none"
        )

    async def complete(self, messages: Any, **sampling: Any) -> Reply:
        import openai

        try:
            answer = await self._client.chat.completions.create(
                model=str(self._source.model), messages=messages, **sampling
            )
        except openai.OpenAIError as error:
            raise Unavailable(f"{self._source.endpoint}: {error}") from None
        if not getattr(answer, "choices", None):
            raise Unavailable(f"{self._source.endpoint}: the answer is not a chat completion")
        choice = answer.choices[0]
        return Reply(text=choice.message.content, finish_reason=choice.finish_reason)
