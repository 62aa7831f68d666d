"""Finds whose key a call carries, and whether that key may make the call."""

import secrets
import time
from collections import deque

from pydantic import SecretStr

from onlevel.errors import ResourceExhausted, Unauthenticated
from onlevel_host.http.errors import PermissionDenied
from onlevel_runtime.calls import NO_KEY
from onlevel_settings import Settings

METRICS_CALL = "Metrics"
# Monitors and other services make these calls every few seconds, whatever the traffic is.
POLLS = (METRICS_CALL, "Status")


class Keys:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._callers = settings.callers
        self._recent_calls = {
            name: deque[float](maxlen=caller.calls_per_minute)
            for name, caller in self._callers.items()
            if caller.calls_per_minute
        }

    @property
    def are_required(self) -> bool:
        return bool(self._callers)

    def identify(self, method: str, authorization: str) -> str:
        """The name of the key in an `authorization` header."""
        given = authorization.partition(" ")[2].encode(errors="replace")
        metrics_key = self._settings.metrics_key if method == METRICS_CALL else None
        if metrics_key and _matches(given, metrics_key):
            return "metrics"
        for name, caller in self._callers.items():
            if _matches(given, caller.key):
                return name
        if self.are_required or metrics_key:
            raise Unauthenticated("the API key is missing or wrong")
        return NO_KEY

    def admit(self, name: str, method: str) -> None:
        if method == METRICS_CALL and name in self._settings.api_keys:
            raise PermissionDenied("an app's key can't read the metrics; use metrics_key")
        if method in POLLS or (recent := self._recent_calls.get(name)) is None:
            return
        now = time.monotonic()
        if len(recent) == recent.maxlen and now - recent[0] < 60:
            raise ResourceExhausted(f"this key is at its limit of {len(recent):,} calls a minute")
        recent.append(now)


def _matches(given: bytes, key: SecretStr) -> bool:
    return secrets.compare_digest(given, key.get_secret_value().encode())
