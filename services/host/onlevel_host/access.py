"""Middleware for gRPC and HTTP calls: authentication, request ids, logging and idle timeouts."""

import asyncio
import ipaddress
import re
import secrets
import time
import traceback
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, nullcontext

import structlog

from onlevel.channel import key_metadata
from onlevel.errors import DeadlineExceeded, InvalidArgument, OnlevelError
from onlevel_host.keys import POLLS, Keys
from onlevel_runtime import metrics, tracing
from onlevel_runtime.calls import CallRecord, begin_call, current_call
from onlevel_settings import Settings

REQUEST_ID_HEADER = "x-request-id"
# These come for every token or every second, so logging their successes would flood the log.
_QUIET_CALLS = ("Predict", "Status")

log = structlog.get_logger()


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def outgoing_metadata(settings: Settings) -> tuple[tuple[str, str], ...]:
    """The gRPC metadata for a call to another service: the API key, request id and trace."""
    own_id = REQUEST_ID_HEADER, current_call().request_id
    return (*key_metadata(settings.own_key), own_id, *tracing.trace_headers().items())


class Gate:
    def __init__(self, settings: Settings) -> None:
        self.keys = Keys(settings)
        self._idle_timeout_s = settings.idle_timeout_s
        if not self.keys.are_required and not is_loopback(settings.host):
            raise InvalidArgument(f"host: listening on {settings.host} needs ONLEVEL_API_KEY")
        if bool(settings.tls_certificate) != bool(settings.tls_private_key):
            raise InvalidArgument("tls_certificate, tls_private_key: give both or neither")

    @contextmanager
    def call(self, name: str, headers: Mapping[str, str]) -> Iterator[CallRecord]:
        """Authenticates one call, gives it a request id, and logs, counts and traces its outcome.

        An unexpected exception is logged and replaced by a generic `OnlevelError`.
        """
        given_id = headers.get(REQUEST_ID_HEADER, "")
        is_valid = re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", given_id)
        call = CallRecord(name, given_id if is_valid else secrets.token_hex(8))
        begin_call(call)
        with nullcontext() if name in POLLS else tracing.call_span(call, headers), _recorded(call):
            call.key = self.keys.identify(name, headers.get("authorization", ""))
            self.keys.admit(call.key, name)
            yield call

    @asynccontextmanager
    async def waiting_for_caller(self) -> AsyncIterator[None]:
        """Times out a read or write, so that an idle client cannot hold server capacity forever."""
        try:
            async with asyncio.timeout(self._idle_timeout_s):
                yield
        except TimeoutError:
            raise DeadlineExceeded(f"the caller was idle for {self._idle_timeout_s:g} s") from None


@contextmanager
def _recorded(call: CallRecord) -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
        call.code = "OK"
    except OnlevelError as error:
        call.code = error.code.name
        raise
    except Exception as error:
        call.code = "INTERNAL"
        # The exception's message may contain the learner's text, so only its type and stack trace
        # are logged.
        stack = traceback.format_tb(error.__traceback__)
        log.error("bug", request_id=call.request_id, kind=type(error).__name__, stack=stack)
        raise OnlevelError(f"internal error, logged as request {call.request_id}") from None
    finally:
        metrics.observe_call(call)
        if call.method not in _QUIET_CALLS or call.code != "OK":
            log.info(
                "call",
                request_id=call.request_id,
                method=call.method,
                key=call.key,
                code=call.code,
                ms=round((time.perf_counter() - start) * 1000, 1),
                **call.tokens,
            )
