"""Request building and retry logic, shared by the blocking and asyncio clients."""

import json
import secrets
import time
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypedDict, TypeVar, Unpack

import grpc

from onlevel.errors import InvalidArgument, NotFound, Unavailable, from_rpc_error
from onlevel.v1.common_pb2 import Message, Vocabulary
from onlevel.v1.orchestrator_pb2 import (
    GenerateRequest,
    GenerateResponse,
    RewriteRequest,
    RewriteResponse,
    ScoreRequest,
)
from onlevel.vocabulary import by_id

Messages: TypeAlias = str | Sequence[Message | Mapping[str, str]]
Request = TypeVar("Request", GenerateRequest, RewriteRequest, ScoreRequest)

MAX_TARGET_WORDS = 50
RESUME_FOR_S = 30.0
RESUME_PAUSE_S = 0.2


class GenerateOptions(TypedDict, total=False):
    """The optional fields of `GenerateRequest`; see protos/onlevel/v1/orchestrator.proto."""

    method: str
    predictor: str
    preset: str
    fusion_lambda: float | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    max_tokens: int | None
    stop: Sequence[str]
    seed: int | None
    presence_penalty: float
    frequency_penalty: float
    vocabulary: Vocabulary | None
    new_words: int
    tutor_prompt: bool | None
    target_words: Sequence[str]
    json_schema: str | Mapping[str, Any]
    drop_oldest_turns: bool


def generate_request(
    messages: Messages, level: str, **options: Unpack[GenerateOptions]
) -> GenerateRequest:
    for name in ("stop", "target_words"):
        if isinstance(lone := options.get(name), str):
            options[name] = [lone]
    if isinstance(schema := options.get("json_schema"), Mapping):
        options["json_schema"] = json.dumps(schema)
    if options.get("seed") is None:
        # The client picks the seed, so that a reply resumed on another server keeps the same one.
        options["seed"] = secrets.randbits(31)
    return _request(GenerateRequest, messages, level=level, **options)


def rewrite_request(
    text: str, level: str, vocabulary: Vocabulary | None = None, predictor: str = ""
) -> RewriteRequest:
    return _request(
        RewriteRequest, (), text=text, level=level, vocabulary=vocabulary, predictor=predictor
    )


def score_request(
    text: str, level: str, vocabulary: Vocabulary | None, messages: Messages
) -> ScoreRequest:
    return _request(ScoreRequest, messages, text=text, level=level, vocabulary=vocabulary)


def _request(kind: type[Request], messages: Messages, **fields: Any) -> Request:
    try:
        if turns := _turns(messages):
            fields["messages"] = turns
        return kind(**fields)
    except ValueError as error:
        raise InvalidArgument(f"request: {error}") from None


def _turns(messages: Messages) -> list[Message]:
    if isinstance(messages, str):
        return [Message(role="user", content=messages)]
    return [turn if isinstance(turn, Message) else Message(**turn) for turn in messages]


class RetryState(Generic[Request]):
    """The request and deadline of one call, carried across its retries.

    A vocabulary with an id is first sent as that id alone. Its words are sent only if the server
    does not have them.
    """

    def __init__(self, request: Request, timeout: float | None) -> None:
        self.request: Request = request
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._resume_until = 0.0
        self._retried = False
        self._received: list[Any] = []
        self._full_vocabulary: Vocabulary | None = None
        if request.vocabulary.id:
            self._full_vocabulary = Vocabulary()
            self._full_vocabulary.CopyFrom(request.vocabulary)
            request.vocabulary.CopyFrom(by_id(self._full_vocabulary))

    @property
    def timeout(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def record(self, response: GenerateResponse | RewriteResponse) -> bool:
        """Keeps a streamed response, so that a retry resumes after it. True if it is the last."""
        self._received.append(response)
        self._resume_until = time.monotonic() + RESUME_FOR_S
        if isinstance(response, RewriteResponse):
            return response.HasField("rewritten")
        return response.HasField("reply")

    def recover(self, failure: grpc.RpcError) -> float:
        """Prepares a retry and returns the seconds to wait. Raises if no retry is possible."""
        error = from_rpc_error(failure)
        if isinstance(error, NotFound) and self._full_vocabulary is not None:
            self.request.vocabulary.CopyFrom(self._full_vocabulary)
            self._full_vocabulary = None
            return 0
        # A reply that has started is retried for RESUME_FOR_S after its latest response. A call
        # with no response yet is retried once, which may reach another server.
        may_retry = not self._retried or time.monotonic() < self._resume_until
        if isinstance(error, Unavailable) and may_retry:
            self._retried = True
            self._resume_after_received()
            return RESUME_PAUSE_S
        raise error from None

    def _resume_after_received(self) -> None:
        request, received, self._received = self.request, self._received, []
        if isinstance(request, GenerateRequest):
            request.resume.text += "".join(each.text for each in received)
            request.resume.token_ids.extend(n for each in received for n in each.token_ids)
        elif isinstance(request, RewriteRequest):
            request.resume.text += "".join(each.text for each in received)
            request.resume.original += "".join(each.original for each in received)
