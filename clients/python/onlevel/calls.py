"""What the two clients share: building a request, and repairing it after a failed attempt."""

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
    """The optional fields of `GenerateRequest`; protos/onlevel/v1/orchestrator.proto has each."""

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


def generate_request(
    messages: Messages, level: str, **options: Unpack[GenerateOptions]
) -> GenerateRequest:
    if isinstance(stop := options.get("stop"), str):
        options["stop"] = [stop]
    if options.get("seed") is None:
        # Chosen here, so that a resumed reply goes on with the same noise.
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
    """One call, over as many attempts as it takes."""

    def __init__(self, request: Request, timeout: float | None) -> None:
        self.request: Request = request
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._resume_until = 0.0
        self._retried = False
        self._unsent: Vocabulary | None = None
        if request.vocabulary.id:
            self._unsent = Vocabulary()
            self._unsent.CopyFrom(request.vocabulary)
            request.vocabulary.CopyFrom(by_id(self._unsent))

    @property
    def timeout(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def record(self: "RetryState[GenerateRequest]", response: GenerateResponse) -> None:
        self.request.resume.text += response.text
        self.request.resume.token_ids.extend(response.token_ids)
        self._resume_until = time.monotonic() + RESUME_FOR_S

    def recover(self, failure: grpc.RpcError) -> float:
        """The seconds to pause before the next attempt. Raises if there should be none."""
        error = from_rpc_error(failure)
        if isinstance(error, NotFound) and self._unsent is not None:
            self.request.vocabulary.CopyFrom(self._unsent)
            self._unsent = None
            return 0
        # A server can also die before its first piece. One more try finds another, if there is one.
        may_retry = not self._retried or time.monotonic() < self._resume_until
        if isinstance(error, Unavailable) and may_retry:
            self._retried = True
            return RESUME_PAUSE_S
        raise error from None
