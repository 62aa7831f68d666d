"""OpenTelemetry traces. While they are off, nothing of OpenTelemetry is imported.

A span holds what the log holds: never a text, a key or an error's message.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING

from onlevel_runtime.calls import CallRecord, current_call

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.trace import Tracer

_ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")

# A process has two servers while one replaces the other. The later one's tracer is used.
_tracers: dict[object, "Tracer | None"] = {}


@asynccontextmanager
async def exporting(service: str, endpoint: str | None) -> AsyncIterator[None]:
    """Sends spans over OTLP/HTTP, if `endpoint` or OpenTelemetry's own variables say where."""
    is_on = endpoint or any(map(os.environ.get, _ENDPOINT_VARIABLES))
    provider, server = _provider(service, endpoint) if is_on else None, object()
    _tracers[server] = provider.get_tracer("onlevel") if provider else None
    try:
        yield
    finally:
        del _tracers[server]
        if provider:
            await asyncio.to_thread(provider.shutdown)


def _provider(service: str, endpoint: str | None) -> "TracerProvider":
    """It is not made the global provider, which Ray and vLLM may set for themselves."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create({"service.name": service}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint)))
    return provider


def _tracer() -> "Tracer | None":
    return next(reversed(_tracers.values()), None)


@contextmanager
def call_span(call: CallRecord, headers: Mapping[str, str]) -> Iterator[None]:
    """The span of a call that this process serves, within the caller's trace if it sent one."""
    if not (tracer := _tracer()):
        yield
        return
    from opentelemetry import propagate, trace

    with tracer.start_as_current_span(
        call.method,
        propagate.extract(headers),
        trace.SpanKind.SERVER,
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield
        finally:
            facts = {"request_id": call.request_id, "key": call.key, "code": call.code}
            span.set_attributes({f"onlevel.{name}": fact for name, fact in facts.items()})
            span.set_attributes({f"onlevel.{name}": count for name, count in call.tokens.items()})
            if call.code not in ("OK", "CANCELLED"):
                span.set_status(trace.StatusCode.ERROR, call.code)


@contextmanager
def local_span(method: str) -> Iterator[None]:
    """Gives a service in the caller's process the span that it would have behind gRPC."""
    tracer, is_within_a_call = _tracer(), current_call().method not in ("", method)
    span = tracer.start_span(method) if tracer and is_within_a_call else None
    try:
        yield
    finally:
        if span:
            span.end()


def trace_headers() -> dict[str, str]:
    """The headers that put a call to another service in the current trace."""
    headers: dict[str, str] = {}
    if _tracer():
        from opentelemetry import propagate

        propagate.inject(headers)
    return headers
