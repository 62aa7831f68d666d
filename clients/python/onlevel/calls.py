"""Request building and retry logic, shared by the blocking and asyncio clients."""

import secrets
import time
from collections.abc import Mapping, Sequence
from typing import Generic, TypeAlias, TypedDict, TypeVar, Unpack

import grpc

from onlevel.errors import InvalidArgument, NotFound, Unavailable, from_rpc_error
from onlevel.v1.common_pb2 import Message, Vocabulary
from onlevel.v1.orchestrator_pb2 import GenerateRequest, GenerateResponse, ScoreRequest
from onlevel.vocabulary import by_id

Messages: TypeAlias = str | Sequence[Message | Mapping[str, str]]
Request = TypeVar("Request", GenerateRequest, ScoreRequest)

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


def generate_request(
    messages: Messages, level: str, **options: Unpack[GenerateOptions]
) -> GenerateRequest:
    if isinstance(stop := options.get("stop"), str):
        options["stop"] = [stop]
    if options.get("seed") is None:
        # The client picks the seed, so that a reply resumed on another server keeps the same one.
        options["seed"] = secrets.randbits(31)
    try:
        return GenerateRequest(messages=_turns(messages), level=level, **options)
    except ValueError as error:
        raise InvalidArgument(f"request: {error}") from None


def score_request(
    text: str, level: str, vocabulary: Vocabulary | None, messages: Messages
) -> ScoreRequest:
    try:
        return ScoreRequest(
            text=text, level=level, vocabulary=vocabulary, messages=_turns(messages)
        )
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
        self._full_vocabulary: Vocabulary | None = None
        if request.vocabulary.id:
            self._full_vocabulary = Vocabulary()
            self._full_vocabulary.CopyFrom(request.vocabulary)
            request.vocabulary.CopyFrom(by_id(self._full_vocabulary))

    @property
    def timeout(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def record(self: "RetryState[GenerateRequest]", response: GenerateResponse) -> None:
        """Adds a streamed response to the request, so that a retry resumes after it."""
        self.request.resume.text += response.text
        self.request.resume.token_ids.extend(response.token_ids)
        self._resume_until = time.monotonic() + RESUME_FOR_S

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
            return RESUME_PAUSE_S
        raise error from None
