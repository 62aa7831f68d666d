"""Parses arm specifications such as `fudge,lambda=0.5/0.8,predictor=both`.

An arm is one configuration under comparison: a model, a method and its request options.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError

from onlevel.errors import InvalidArgument
from onlevel.v1.orchestrator_pb2 import GenerateRequest
from onlevel_meter.levels import Level
from onlevel_orchestrator.options import Method, Options

Chat = list[dict[str, str]]


@dataclass(frozen=True)
class Source:
    """A model in this process, on an onlevel server, or behind an OpenAI-compatible endpoint."""

    model: str | None = None
    server: str | None = None
    endpoint: str | None = None
    key: str | None = None
    """The name of the environment variable that holds the API key."""

    @property
    def api_key(self) -> str | None:
        if self.key and not os.environ.get(self.key):
            raise InvalidArgument("key= must name an environment variable that is set")
        return self.key and os.environ[self.key]


@dataclass(frozen=True)
class Arm:
    name: str
    family: str
    """The arm's name without its λ. Arms that differ only in λ are plotted as one curve."""
    source: Source = field(default_factory=Source)
    options: dict[str, Any] = field(default_factory=dict)

    def request(self, messages: Chat, level: Level, seed: int) -> GenerateRequest:
        fields = self.options | {"messages": messages, "level": level.value, "seed": seed}
        try:
            return ParseDict(fields, GenerateRequest())
        except ParseError as error:
            raise InvalidArgument(f"{self.name}: {str(error).splitlines()[0]}") from None

    @property
    def parsed_options(self) -> Options:
        """The arm's options, validated and with the server's defaults filled in."""
        return Options.parse(self.request([{"role": "user", "content": ""}], Level.A1, 0))


def parse_arms(specs: Iterable[str], **defaults: Any) -> list[Arm]:
    """Expands each specification into one arm per λ value, in order and without duplicates."""
    arms = {}
    for spec in specs:
        parts = [part.strip() for part in spec.split(",")]
        sweep = next((part for part in parts if part.startswith("lambda=")), "")
        family = ",".join(part for part in parts if part != sweep)
        for value in sweep.removeprefix("lambda=").split("/"):
            name = f"{family},lambda={value}" if sweep else family
            arms[name] = parse_arm(name, family, **defaults)
    return list(arms.values())


def parse_arm(name: str, family: str = "", **defaults: Any) -> Arm:
    fields = dict(map(_field, name.split(",")))
    if fields.keys() & {"server", "endpoint"}:
        defaults.pop("model", None)
    fields = {key: value for key, value in defaults.items() if value is not None} | fields
    fields.pop("label", None)
    source = Source(**{key: str(fields.pop(key)) for key in vars(Source()) if key in fields})
    if fixed := fields.keys() & {"messages", "level", "seed", "resume"}:
        raise InvalidArgument(f"{name}: {fixed.pop()} is set by the run, not by an arm")
    arm = Arm(name, family, source, fields)
    if source.server and (source.model or source.endpoint):
        raise InvalidArgument(f"{name}: a server chooses its own model")
    if source.endpoint and not source.model:
        raise InvalidArgument(f"{name}: an endpoint needs model=NAME")
    if arm.parsed_options.method is Method.FUDGE and source.endpoint:
        raise InvalidArgument(f"{name}: fudge needs the logits; use model=NAME or server=HOST:PORT")
    return arm


def _field(part: str) -> tuple[str, Any]:
    key, equals, value = part.partition("=")
    if not equals:
        return "method", key
    with suppress(ValueError):
        value = json.loads(value)
    return "fusion_lambda" if key == "lambda" else key, value
