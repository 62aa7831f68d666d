"""Every setting. Flags override the environment, which overrides the TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    DirectoryPath,
    Field,
    FilePath,
    HttpUrl,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from onlevel.channel import DEFAULT_PORT
from onlevel.errors import InvalidArgument
from onlevel_settings.keys import OWN_KEY_NAME, AppKey, Key, KeyName
from onlevel_settings.llm import LlmSettings
from onlevel_settings.predictor import PredictorSettings

CONFIG_VARIABLE = "ONLEVEL_CONFIG"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ONLEVEL_", env_nested_delimiter="__")

    host: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    http_port: int | None = Field(None, ge=0, le=65535)
    """Default: 8000 where there is an orchestrator, and no HTTP elsewhere."""
    http_origins: list[str] = Field(default_factory=list)
    """Other sites whose pages may call this server, such as https://chat.example.org."""
    share_ports: bool = False
    """Lets several servers on a machine listen on the same ports, and divide the connections."""
    llm_address: str | None = None
    """Where the orchestrator finds an LLM service. Default: in its own process."""
    predictor_address: str | None = None
    """Where the orchestrator finds a predictor service. Default: in its own process."""
    failover_s: PositiveFloat = 30
    """How long a reply waits for a replica. Either address above may list several, with commas."""
    stall_s: PositiveFloat = 3
    """How long a replica may show no progress before another one is asked as well."""
    api_key: Key | None = None
    """Required of callers, and presented to the services that this process calls."""
    more_api_keys: list[Key] = Field(default_factory=list)
    """Also accepted: the old key while it is being replaced."""
    api_keys: dict[KeyName, AppKey] = Field(default_factory=dict)
    """Also accepted: one for each app, under the name that logs and metrics show."""
    metrics_key: Key | None = None
    """Reads /metrics, and nothing else."""
    tls_certificate: FilePath | None = None
    tls_private_key: FilePath | None = None
    tls_trust: bool | FilePath = False
    """Call other services over TLS: true for the public authorities, or an authority's file."""
    max_replies: PositiveInt = 64
    run_ahead: bool = False
    """The LLM goes on from its own choice while that is judged. For an LLM on its own GPUs."""
    idle_timeout_s: PositiveFloat = 60
    """How long a caller may leave a stream unread, or without its next token."""
    drain_s: float = 30
    otlp_traces_endpoint: HttpUrl | None = None
    """Where to send OpenTelemetry traces, such as http://127.0.0.1:4318/v1/traces."""
    sudachi_dictionary: Literal["core", "full"] = "core"
    level_lists: DirectoryPath | None = None
    """A folder of level lists, as `onlevel words` writes them, to use in place of onlevel's."""
    tutor_prompts: dict[Literal["en", "ja"], str] = Field(default_factory=dict)
    """By language, wording to use in place of onlevel's tutor prompt."""
    llm: LlmSettings = LlmSettings()
    predictor: PredictorSettings = PredictorSettings()

    @property
    def own_key(self) -> str | None:
        return self.api_key.get_secret_value() if self.api_key else None

    @property
    def callers(self) -> dict[str, AppKey]:
        """Every key that may make calls, by name. If there is none, calls need no key."""
        return self._unnamed_keys() | self.api_keys

    def _unnamed_keys(self) -> dict[str, AppKey]:
        keys = {f"more-{number}": key for number, key in enumerate(self.more_api_keys, 1)}
        keys = {OWN_KEY_NAME: self.api_key, **keys} if self.api_key else keys
        return {name: AppKey(key=key) for name, key in keys.items()}

    @model_validator(mode="after")
    def _check_keys_differ(self) -> Self:
        """A repeated key or name would let one app use another's limits."""
        if taken := self.api_keys.keys() & {*self._unnamed_keys(), "metrics", "none"}:
            raise ValueError(f"api_keys: the name {min(taken)} is taken")
        keys = [self.metrics_key, *(caller.key for caller in self.callers.values())]
        own = {f"api_keys.{name}": app.key for name, app in self.api_keys.items()}
        for setting, key in {"metrics_key": self.metrics_key, **own}.items():
            if key and keys.count(key) > 1:
                raise ValueError(f"{setting}: the same key is given twice")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_file())


def load_settings(**flags: Any) -> Settings:
    """Flags that are None were not given; a dict holds the flags of one section."""
    try:
        return Settings(**_given(flags))
    except ValidationError as error:
        problems = (_problem(each["loc"], each["msg"]) for each in error.errors())
        raise InvalidArgument(f"settings: {'; '.join(problems)}") from None
    except SettingsError as error:
        raise InvalidArgument(f"settings: {error}") from None


def _problem(path: tuple[int | str, ...], message: str) -> str:
    message = message.removeprefix("Value error, ")
    return f"{'.'.join(map(str, path))}: {message}" if path else message


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value is not None}
    return {name: _given(v) if isinstance(v, dict) else v for name, v in given.items()}


def _read_file() -> dict[str, Any]:
    named = os.environ.get(CONFIG_VARIABLE)
    file = Path(named or "onlevel.toml")
    try:
        return tomllib.loads(file.read_text("utf-8-sig")) if named or file.exists() else {}
    except OSError as error:
        raise InvalidArgument(f"{file}: {error.strerror}") from None
    except ValueError as error:
        raise InvalidArgument(f"{file}: not valid TOML: {error}") from None
