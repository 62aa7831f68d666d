"""A profile: a file of ordinary settings, plus how many replicas to run and what each needs."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from pydantic import (
    BaseModel,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from onlevel.errors import InvalidArgument
from onlevel_host.http.server import DEFAULT_HTTP_PORT
from onlevel_settings import Settings, load_settings

Service: TypeAlias = Literal["llm", "predictor", "orchestrator"]

SERVICES: tuple[Service, ...] = ("llm", "predictor", "orchestrator")
SHIPPED = Path(__file__).with_name("profiles")


class Replicas(BaseModel, extra="forbid"):
    min: PositiveInt = 1
    max: PositiveInt = 1
    cpus: NonNegativeFloat = 0
    gpus: NonNegativeFloat = 0
    """GPUs per replica. For the LLM it is per rank (tensor- or pipeline-parallel worker)."""
    resources: dict[str, float] | None = None
    """Ray's custom resources. Default: none, except that orchestrators run on the head node."""
    target_load: PositiveFloat = 32
    """The calls or streams that a replica should have in progress, on average."""
    upscale_delay_s: NonNegativeFloat = 10
    downscale_delay_s: NonNegativeFloat = 300

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is more than max ({self.max})")
        return self


class Profile(BaseModel):
    settings: Settings
    replicas: dict[Service, Replicas]

    @property
    def http_port(self) -> int:
        return DEFAULT_HTTP_PORT if self.settings.http_port is None else self.settings.http_port

    @property
    def ranks_are_actors(self) -> bool:
        return self.settings.llm.vllm.get("distributed_executor_backend") == "ray"

    def keep_on_one_machine(self) -> None:
        """Makes vLLM run its ranks as child processes instead of Ray actors.

        Ray actors would rendezvous at an unauthenticated port on all interfaces.
        """
        if self.ranks_are_actors:
            self.settings.llm.vllm["distributed_executor_backend"] = "mp"

    def ranks(self, service: Service) -> int:
        llm = self.settings.llm
        return llm.tensor_parallel * llm.pipeline_parallel if service == "llm" else 1

    def reserved(self, service: Service) -> dict[str, float]:
        """What one replica takes of Ray's resources."""
        wants = self.replicas[service]
        return {"GPU": wants.gpus * self.ranks(service), "CPU": wants.cpus}


def load_profile(name: str, **flags: Any) -> Profile:
    """A shipped profile or a file. Flags, the environment and the settings file override it."""
    content = _read(name)
    replicas = content.pop("replicas", {})
    overrides = load_settings(**flags).model_dump(exclude_unset=True)
    settings = load_settings(**_merged(content, overrides))
    try:
        profile = Profile(settings=settings, replicas=replicas)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InvalidArgument(f"{name}: {'; '.join(problems)}") from None
    if not settings.port or not profile.http_port:
        raise InvalidArgument("port, http_port: the orchestrators share them, so neither can be 0")
    if settings.llm_address or settings.predictor_address:
        raise InvalidArgument("llm_address, predictor_address: a cluster finds its own replicas")
    for service in SERVICES:
        profile.replicas.setdefault(service, Replicas())
    return profile


def _merged(base: Any, overrides: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    return base | {name: _merged(base.get(name), value) for name, value in overrides.items()}


def _read(name: str) -> dict[str, Any]:
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    try:
        return tomllib.loads(shipped.get(name.lower(), Path(name)).read_text("utf-8-sig"))
    except OSError as error:
        raise InvalidArgument(
            f"{name}: {error.strerror}; a profile is a file or one of {', '.join(shipped)}"
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InvalidArgument(f"{name}: not valid TOML: {error}") from None
