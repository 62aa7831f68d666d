"""A Generate request, checked and with its defaults filled in."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from onlevel.calls import MAX_TARGET_WORDS
from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message
from onlevel.v1.orchestrator_pb2 import GenerateRequest, RewriteRequest
from onlevel_meter.levels import Level

Number = TypeVar("Number", int, float)
Choice = TypeVar("Choice", bound=StrEnum)

MAX_MESSAGES = 1000
MAX_CHARACTERS = 200_000
MAX_TOKENS = 8192
MAX_STOPS = 16
MAX_STOP_LENGTH = 200
MAX_NEW_WORDS = 50
MAX_TARGET_WORD_LENGTH = 100
# JSON that is cut short is of no use at all, so it has more room by default.
JSON_TOKENS = 1024


class Method(StrEnum):
    FUDGE = "fudge"
    BASELINE = "baseline"
    DETAILED = "detailed"
    OVERGENERATE = "overgenerate"
    PLAIN = "plain"


class Preset(StrEnum):
    DEFAULT = "default"
    TOKENWISE = "tokenwise"
    PAPER = "paper"


@dataclass(frozen=True)
class Options:
    level: Level
    method: Method = Method.FUDGE
    preset: Preset = Preset.DEFAULT
    predictor: str = ""
    fusion_lambda: float = 0.8
    top_k: int = 50
    temperature: float = 0.6
    top_p: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    max_tokens: int = 256
    stop: tuple[str, ...] = ()
    seed: int = 0
    new_words: int = 0
    tutor_prompt: bool = True
    json_schema: str = ""
    target_words: tuple[str, ...] = ()
    drop_oldest_turns: bool = False
    max_shortfall: float = math.inf
    """Tokens more than this many nats below the LLM's favourite are never chosen, as in min-p."""

    @property
    def samples_plainly(self) -> bool:
        """Whether tokens are sampled with nothing but top-k and a temperature."""
        is_filtered = self.top_p < 1 or self.max_shortfall < math.inf
        return self.temperature > 0 and not (
            is_filtered or self.presence_penalty or self.frequency_penalty
        )

    @classmethod
    def parse(cls, request: GenerateRequest) -> "Options":
        def number(field: str, default: Number, low: Number, high: Number) -> Number:
            optional = GenerateRequest.DESCRIPTOR.fields_by_name[field].has_presence
            if optional and not request.HasField(field):  # type: ignore[arg-type]
                return default
            value: Number = getattr(request, field)
            if not low <= value <= high:
                raise InvalidArgument(f"{field}: must be from {low} to {high}, not {value}")
            return value

        _check_texts(request)
        method = _choice("method", request.method, cls.method)
        preset = _choice("preset", request.preset, cls.preset)
        fusion_lambda = number("fusion_lambda", cls.fusion_lambda, 0, 1)
        if fusion_lambda == 1 and preset is not Preset.PAPER:
            raise InvalidArgument("fusion_lambda: must be below 1, except with the paper preset")
        return cls(
            level=Level.parse(request.level),
            method=method,
            preset=preset,
            predictor=request.predictor,
            fusion_lambda=fusion_lambda if method is Method.FUDGE else 0,
            top_k=number("top_k", cls.top_k, 1, cls.top_k),
            temperature=number("temperature", cls.temperature, 0, 2),
            top_p=number("top_p", 0.7 if preset is Preset.PAPER else cls.top_p, 0, 1),
            presence_penalty=number("presence_penalty", cls.presence_penalty, -2, 2),
            frequency_penalty=number("frequency_penalty", cls.frequency_penalty, -2, 2),
            max_tokens=number(
                "max_tokens", JSON_TOKENS if request.json_schema else cls.max_tokens, 1, MAX_TOKENS
            ),
            stop=tuple(filter(None, request.stop)),
            seed=request.seed if request.HasField("seed") else secrets.randbits(31),
            new_words=number("new_words", cls.new_words, 0, MAX_NEW_WORDS),
            tutor_prompt=request.tutor_prompt or not request.HasField("tutor_prompt"),
            json_schema=request.json_schema,
            target_words=tuple(word.strip() for word in request.target_words),
            drop_oldest_turns=request.drop_oldest_turns,
        )

    @classmethod
    def for_rewriting(cls, request: RewriteRequest) -> "Options":
        check_text(request.text)
        done = request.resume
        if not request.text.startswith(done.original) or len(done.text) > 3 * MAX_CHARACTERS:
            raise InvalidArgument("resume: not a rewriting of the start of the text")
        return cls(Level.parse(request.level), predictor=request.predictor)


def _choice(field: str, name: str, default: Choice) -> Choice:
    try:
        return type(default)(name.lower() or default)
    except ValueError:
        raise InvalidArgument(f"{field}: must be one of {', '.join(type(default))}") from None


def check_text(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise InvalidArgument(f"text: more than {MAX_CHARACTERS:,} characters")


def check_messages(messages: Sequence[Message], at_least: int) -> None:
    if not at_least <= len(messages) <= MAX_MESSAGES:
        raise InvalidArgument(f"messages: there must be {at_least} to {MAX_MESSAGES:,}")
    if any(turn.role not in ("system", "user", "assistant") for turn in messages):
        raise InvalidArgument("messages: a role must be system, user or assistant")
    if sum(len(turn.content) for turn in messages) > MAX_CHARACTERS:
        raise InvalidArgument(f"messages: more than {MAX_CHARACTERS:,} characters")


def _check_texts(request: GenerateRequest) -> None:
    check_messages(request.messages, at_least=1)
    if len(request.stop) > MAX_STOPS or any(len(stop) > MAX_STOP_LENGTH for stop in request.stop):
        raise InvalidArgument(f"stop: at most {MAX_STOPS} strings of {MAX_STOP_LENGTH} characters")
    words = request.target_words
    if len(words) > MAX_TARGET_WORDS or any(len(word) > MAX_TARGET_WORD_LENGTH for word in words):
        limits = f"{MAX_TARGET_WORDS} words of {MAX_TARGET_WORD_LENGTH} characters"
        raise InvalidArgument(f"target_words: at most {limits}")
    if request.json_schema and any(request.stop):
        raise InvalidArgument("stop: a stop string would cut the JSON of json_schema short")
    if len(request.resume.token_ids) > MAX_TOKENS or len(request.resume.text) > MAX_CHARACTERS:
        raise InvalidArgument("resume: longer than any reply")
