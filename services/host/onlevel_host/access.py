"""Middleware for gRPC and HTTP calls: authentication, request ids, logging and idle timeouts."""

import asyncio
import ipaddress
import re
import secrets
import time
import traceback
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

import structlog

from onlevel.channel import key_metadata
from onlevel.errors import DeadlineExceeded, InvalidArgument, OnlevelError, Unauthenticated
from onlevel_runtime import metrics
from onlevel_settings import Settings

REQUEST_ID_HEADER = "x-request-id"

request_id: ContextVar[str] = ContextVar("request_id", default="")
log = structlog.get_logger()


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def outgoing_metadata(settings: Settings) -> tuple[tuple[str, str], ...]:
    """The gRPC metadata for a call to another service: the API key and the current request id."""
    return (*key_metadata(settings.own_key), (REQUEST_ID_HEADER, request_id.get()))


class Gate:
    def __init__(self, settings: Settings) -> None:
        keys = filter(None, [settings.api_key, *settings.more_api_keys])
        self._accepted = [key.get_secret_value().encode() for key in keys]
        self._idle_timeout_s = settings.idle_timeout_s
        if not self._accepted and not is_loopback(settings.host):
            raise InvalidArgument(f"host: listening on {settings.host} needs ONLEVEL_API_KEY")
        if bool(settings.tls_certificate) != bool(settings.tls_private_key):
            raise InvalidArgument("tls_certificate, tls_private_key: give both or neither")

    @contextmanager
    def call(self, name: str, headers: Mapping[str, str]) -> Iterator[None]:
        """Authenticates one call, gives it a request id, and logs and counts its outcome.

        An unexpected exception is logged and replaced by a generic `OnlevelError`.
        """
        given_id = headers.get(REQUEST_ID_HEADER, "")
        is_valid = re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", given_id)
        request_id.set(given_id if is_valid else secrets.token_hex(8))
        start, code = time.perf_counter(), "CANCELLED"
        try:
            self._check_key(headers.get("authorization", ""))
            yield
            code = "OK"
        except OnlevelError as error:
            code = error.code.name
            raise
        except Exception as error:
            code = "INTERNAL"
            # The exception's message may contain the learner's text, so only its type and stack
            # trace are logged.
            stack = traceback.format_tb(error.__traceback__)
            log.error("bug", request_id=request_id.get(), kind=type(error).__name__, stack=stack)
            raise OnlevelError(f"internal error, logged as request {request_id.get()}") from None
        finally:
            metrics.calls.labels(name, code).inc()
            # Predict is called for every token, so logging its successes would flood the log.
            if name != "Predict" or code != "OK":
                ms = round((time.perf_counter() - start) * 1000, 1)
                log.info("call", request_id=request_id.get(), method=name, code=code, ms=ms)

    @asynccontextmanager
    async def waiting_for_caller(self) -> AsyncIterator[None]:
        """Times out a read or write, so that an idle client cannot hold server capacity forever."""
        try:
            async with asyncio.timeout(self._idle_timeout_s):
                yield
        except TimeoutError:
            raise DeadlineExceeded(f"the caller was idle for {self._idle_timeout_s:g} s") from None

    def _check_key(self, authorization: str) -> None:
        key = authorization.partition(" ")[2].encode(errors="replace")
        if self._accepted and not any(secrets.compare_digest(key, own) for own in self._accepted):
            raise Unauthenticated("the API key is missing or wrong")
