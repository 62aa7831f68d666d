"""JSON request bodies, and the protos they stand for. The orchestrator checks the values."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from onlevel.errors import InvalidArgument, NotFound
from onlevel.v1 import common_pb2
from onlevel.v1.orchestrator_pb2 import GenerateRequest, RewriteRequest, ScoreRequest
from onlevel_meter.levels import Level
from onlevel_orchestrator.options import MAX_MESSAGES, MAX_TOKENS, Method, Options
from onlevel_runtime.learners import MAX_WORDS

MAX_PARTS = 100
PLAIN_MODEL = "onlevel-plain"
LEVEL_MODELS = {f"onlevel-{level.lower()}": level for level in Level}

_KANA = re.compile("[ぁ-ヿ]")
_Int32 = Annotated[int, Field(ge=-(2**31), lt=2**31)]
_Int64 = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_Strings = Annotated[list[str], Field(max_length=MAX_WORDS, fail_fast=True)]


class Body(BaseModel, strict=True):
    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as failure:
            error = failure.errors(include_input=False)[0]
            field = ".".join(map(str, error["loc"])) or "body"
            raise InvalidArgument(f"{field}: {error['msg']}") from None


class VocabularyBody(Body):
    id: str = ""
    known: _Strings = Field(default_factory=list)
    unknown: _Strings = Field(default_factory=list)
    replaces_level: bool = False


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _as_list(stop: object) -> object:
    return [stop] if isinstance(stop, str) else stop


class Part(Body):
    type: Literal["text", "input_text", "output_text"]
    text: str


_Parts = Annotated[list[Part], Field(max_length=MAX_PARTS, fail_fast=True)]


class Message(Body):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[_Parts, BeforeValidator(_as_parts)] | None = None

    def proto(self) -> common_pb2.Message:
        role = "system" if self.role == "developer" else self.role
        return common_pb2.Message(role=role, content="\n".join(p.text for p in self.content or []))


class ScoreBody(Body):
    text: str
    level: str = ""
    vocabulary: VocabularyBody | None = None
    messages: list[Message] = Field([], max_length=MAX_MESSAGES, fail_fast=True)

    def proto(self) -> ScoreRequest:
        messages = [message.proto() for message in self.messages]
        return ScoreRequest(messages=messages, **self.model_dump(exclude={"messages"}))


class RewriteProgress(Body):
    text: str
    original: str


class RewriteBody(Body):
    text: str
    level: str
    vocabulary: VocabularyBody | None = None
    predictor: str | None = None
    resume: RewriteProgress | None = None
    stream: bool | None = None

    def proto(self) -> RewriteRequest:
        return RewriteRequest(**self.model_dump(exclude={"stream"}))


class StreamOptions(Body):
    include_usage: bool | None = None


class Schema(Body):
    content: dict[str, Any] | None = Field(None, alias="schema")


class ResponseFormat(Schema):
    """Chat completions nest the schema in `json_schema`, and the Responses API does not."""

    type: Literal["text", "json_object", "json_schema"]
    json_schema: Schema | None = None

    def schema_text(self) -> str:
        if self.type != "json_schema":
            return '{"type": "object"}' if self.type == "json_object" else ""
        if (schema := (self.json_schema or self).content) is None:
            raise InvalidArgument("response_format: the type json_schema needs a schema")
        return json.dumps(schema, ensure_ascii=False)


class Progress(Body):
    text: str
    token_ids: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        max_length=MAX_TOKENS, fail_fast=True
    )


class SharedOptions(Body):
    """The fields that `GenerateRequest` has under the same name."""

    predictor: str | None = None
    preset: str | None = None
    fusion_lambda: float | None = Field(None, alias="lambda")
    temperature: float | None = None
    top_p: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    stop: Annotated[_Strings, BeforeValidator(_as_list)] | None = None
    seed: _Int64 | None = None
    new_words: _Int32 | None = None
    tutor_prompt: bool | None = None
    vocabulary: VocabularyBody | None = None
    target_words: _Strings | None = None
    drop_oldest_turns: bool | None = None
    resume: Progress | None = None


class GenerateBody(SharedOptions):
    """What chat completions and the Responses API have in common."""

    model: str | None = None
    level: str | None = None
    method: str | None = None
    top_k: _Int32 | None = None
    stream: bool | None = None
    # To ignore these would be to answer another question, so only their neutral values pass.
    n: Literal[1] | None = None
    tool_choice: Literal["none", "auto"] | None = None
    tools: object = None
    functions: object = None
    logprobs: object = None
    logit_bias: object = None
    audio: object = None

    @model_validator(mode="after")
    def _refuse_unsupported(self) -> Self:
        for field in ("tools", "functions", "logprobs", "logit_bias", "audio"):
            if getattr(self, field) and (field, self.tool_choice) != ("tools", "none"):
                raise InvalidArgument(f"{field}: not supported")
        return self

    def request(
        self,
        messages: list[common_pb2.Message],
        max_tokens: int | None,
        form: ResponseFormat | None,
    ) -> GenerateRequest:
        model = (self.model or "").lower()
        return GenerateRequest(
            messages=messages,
            level=self.level or _level_for(model, messages),
            method=self.method or (Method.PLAIN if model == PLAIN_MODEL else ""),
            top_k=_clamped(self.top_k or None, Options.top_k),
            max_tokens=_clamped(max_tokens, MAX_TOKENS),
            json_schema=form.schema_text() if form else "",
            **self.model_dump(include=set(SharedOptions.model_fields)),
        )


class ChatBody(GenerateBody):
    messages: list[Message] = Field(max_length=MAX_MESSAGES, fail_fast=True)
    max_tokens: _Int32 | None = None
    max_completion_tokens: _Int32 | None = None
    stream_options: StreamOptions | None = None
    response_format: ResponseFormat | None = None

    def proto(self) -> GenerateRequest:
        newer_limit = self.max_completion_tokens
        limit = self.max_tokens if newer_limit is None else newer_limit
        return self.request([turn.proto() for turn in self.messages], limit, self.response_format)


def model_name(request: GenerateRequest) -> str:
    is_plain = request.method.lower() == Method.PLAIN
    return PLAIN_MODEL if is_plain else f"onlevel-{request.level.strip().lower()}"


def _clamped(limit: int | None, highest: int) -> int | None:
    """Front ends made for other servers send -1, or a large number, to mean "no limit"."""
    return limit and (highest if limit == -1 else min(limit, highest))


def _level_for(model: str, messages: list[common_pb2.Message]) -> Level:
    if model == PLAIN_MODEL:
        # The level only picks the language's model here.
        return Level.N1 if any(_KANA.search(turn.content) for turn in messages) else Level.C2
    if model not in LEVEL_MODELS:
        raise NotFound(f"model: give one of {', '.join(LEVEL_MODELS)}, or add the field level")
    return LEVEL_MODELS[model]
