"""A release: a profile as it was deployed, and which services a change to it touches."""

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from onlevel.errors import FailedPrecondition
from onlevel_cluster.profile import SERVICES, Profile, Service, load_profile
from onlevel_host.access import Gate
from onlevel_runtime.fingerprints import weights_fingerprint
from onlevel_settings import CONFIG_VARIABLE, Settings

APPS: dict[Service, str] = {service: f"onlevel-{service}" for service in SERVICES}
# What a replica has loaded. To change any of it takes a new replica.
_LOADED_BY: dict[str, Service] = {
    "llm": "llm",
    "predictor": "predictor",
    "sudachi_dictionary": "predictor",
    "level_lists": "predictor",
}
_RESERVATIONS = {"cpus", "gpus", "resources"}
ORCHESTRATORS_ONLY = {
    "api_key",
    "api_keys",
    "http_origins",
    "max_replies",
    "metrics_key",
    "more_api_keys",
    "run_ahead",
    "stall_s",
    "tutor_prompts",
}


def _variables() -> set[str]:
    """The names of the environment variables that hold settings."""
    fields = {f"ONLEVEL_{name.upper()}" for name in Settings.model_fields}
    return {name.upper() for name in os.environ if name.upper().partition("__")[0] in fields}


@dataclass(frozen=True)
class Source:
    """Where a profile came from, so that `apply` can read it again in the same way."""

    profile: str
    flags: dict[str, Any] = field(default_factory=dict)
    on_one_machine: bool = False
    folder: Path = field(default_factory=Path.cwd)
    config_file: str | None = field(default_factory=lambda: os.environ.get(CONFIG_VARIABLE))
    variables: set[str] = field(default_factory=_variables)

    def read(self) -> "Release":
        profile = load_profile(self.profile, **self.flags)
        Gate(profile.settings)
        if self.on_one_machine:
            profile.keep_on_one_machine()
        files = {
            name: weights_fingerprint(str(value))
            for name, value in _flattened(profile.settings.model_dump())
            if isinstance(value, Path)
            or (value and name.endswith(("model", ".path")) and Path(str(value)).exists())
        }
        return Release(profile, self, APPS, files)

    def again(
        self, profile: str | None, model: str | None, remote_model: str | None, allow_unset: bool
    ) -> "Source":
        """This source with new arguments. It enters the folder that relative paths start from."""
        if not allow_unset and (missing := sorted(self.variables - _variables())):
            raise FailedPrecondition(
                f"the cluster runs with {', '.join(missing)}, which this shell lacks; "
                "set the same variables, or pass --allow-unset to go without"
            )
        if config_file := self._anchored(os.environ.get(CONFIG_VARIABLE)) or self.config_file:
            os.environ[CONFIG_VARIABLE] = config_file
        given = {"model": self._anchored(model), "remote_model": remote_model}
        llm = self.flags["llm"] | {name: value for name, value in given.items() if value}
        profile = self._anchored(profile) or self.profile
        if self.folder.is_dir():
            os.chdir(self.folder)
        return Source(profile, self.flags | {"llm": llm}, self.on_one_machine, self.folder)

    def _anchored(self, name: str | None) -> str | None:
        is_local_path = name and Path.cwd() != self.folder and Path(name).exists()
        return str(Path(str(name)).absolute()) if is_local_path else name


@dataclass(frozen=True)
class Release:
    profile: Profile
    source: Source
    apps: dict[Service, str]
    """Each service's Serve application. The orchestrators call only this release's replicas."""
    files: dict[str, str]
    """By setting, a fingerprint of the file or folder that it names."""

    def changes_from(self, old: "Release") -> list[str]:
        """The names of the settings that differ, or whose files do."""
        ours, theirs = self._inputs(), old._inputs()
        return sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))

    def succeeding(self, old: "Release") -> Self:
        """This release, with new applications for the services that its changes touch."""
        _check_reachable_as_before(old.profile, self.profile)
        touched = {service for name in self.changes_from(old) for service in _replaced_by(name)}
        suffix = secrets.token_hex(3)
        return replace(self, apps=old.apps | {each: f"{APPS[each]}-{suffix}" for each in touched})

    def replaces(self, old: "Release") -> list[Service]:
        return [service for service in SERVICES if self.apps[service] != old.apps[service]]

    def reloads(self, old: "Release") -> list[Service]:
        """The services that keep their replicas, but restart the servers inside them."""
        sections = {name.partition(".")[0] for name in self.changes_from(old)}
        if not sections - ORCHESTRATORS_ONLY - {"replicas", *_LOADED_BY}:
            return []
        return [service for service in SERVICES if service not in self.replaces(old)]

    def _inputs(self) -> dict[str, object]:
        replicas = {service: each.model_dump() for service, each in self.profile.replicas.items()}
        values = self.profile.settings.model_dump() | {"replicas": replicas}
        return {name: (value, self.files.get(name)) for name, value in _flattened(values)}


def _replaced_by(name: str) -> set[Service]:
    """A new LLM or predictor comes with new orchestrators, so that no reply mixes old and new."""
    section, *rest = name.split(".")
    if section != "replicas":
        return {_LOADED_BY.get(section, "orchestrator"), "orchestrator"}
    if rest[1] in _RESERVATIONS:
        return {_LOADED_BY.get(rest[0], "orchestrator"), "orchestrator"}
    return set()


def _check_reachable_as_before(old: Profile, new: Profile) -> None:
    def ways(profile: Profile) -> dict[str, object]:
        settings = profile.settings
        return {
            "host": settings.host,
            "port": settings.port,
            "http_port": profile.http_port,
            "whether there is a tls_certificate": bool(settings.tls_certificate),
            "whether there is a tls_trust": bool(settings.tls_trust),
        }

    if changed := [name for name, value in ways(new).items() if ways(old)[name] != value]:
        raise FailedPrecondition(
            f"callers depend on {' and '.join(changed)}, so to change that, stop and start"
        )


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict) and name != "resources":
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
