"""Clients for the server under test, using the configured API key and TLS trust."""

import asyncio
import ssl
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from onlevel.async_client import AsyncClient
from onlevel.channel import key_metadata
from onlevel.errors import (
    InvalidArgument,
    OnlevelError,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from onlevel_host.http.server import DEFAULT_HTTP_PORT
from onlevel_host.remote import RemotePredictor
from onlevel_settings import Settings

CHAT_PATH = "/v1/chat/completions"
SETTLE_S = 10

_ERRORS = {401: Unauthenticated, 429: ResourceExhausted, 503: Unavailable}


class Server:
    def __init__(self, settings: Settings, address: str | None, http_address: str | None) -> None:
        """With neither address, connects to this machine's `onlevel serve`.

        If only the gRPC address is given, HTTP is unavailable: its port is not guessed.
        """
        if not address and not http_address:
            http_address = f"127.0.0.1:{settings.http_port or DEFAULT_HTTP_PORT}"
        self.settings = settings
        self.address = address or f"127.0.0.1:{settings.port}"
        self.client = self.connect()
        # Failover is off, so that a failed call is counted instead of retried, and a wrong address
        # is reported at once. A slow call is left to the load generator's own timeout.
        self.predictor = RemotePredictor(
            self.address, settings.model_copy(update={"failover_s": 0, "stall_s": 86_400})
        )
        self._http = _http_client(http_address, settings) if http_address else None

    def connect(self, timeout_s: float | None = None) -> AsyncClient:
        key, trust = self.settings.own_key, self.settings.tls_trust
        return AsyncClient(self.address, api_key=key, tls=trust, timeout=timeout_s)

    async def leaked_streams(self) -> int:
        """The number of streams still open after cancelled calls have had `SETTLE_S` to end."""
        async with self.connect(SETTLE_S) as client:
            for _ in range(SETTLE_S * 10):
                info = await client.info()
                if not (leaked := max(info.open_replies, info.open_llm_streams)):
                    break
                await asyncio.sleep(0.1)
        return leaked

    @property
    def has_http(self) -> bool:
        return self._http is not None

    @contextmanager
    def http(self) -> Iterator[httpx2.AsyncClient]:
        """Yields the HTTP client, and converts its failures to the errors that gRPC calls raise."""
        if self._http is None:
            raise InvalidArgument("--http-server: give the server's HTTP address too")
        try:
            yield self._http
        except httpx2.HTTPStatusError as error:
            response = error.response
            kind = InvalidArgument if response.is_client_error else OnlevelError
            message = f"{response.url}: {response.status_code} {response.reason_phrase}"
            raise _ERRORS.get(response.status_code, kind)(message) from None
        except httpx2.RequestError as error:
            raise Unavailable(f"{self._http.base_url}: {error!r}") from None

    async def metrics(self) -> dict[str, float]:
        """The server's Prometheus metrics, summed over replicas.

        A key is the metric's name followed by its label values: `onlevel:calls_total OK Score`.
        """
        key = self.settings.metrics_key
        headers = dict(key_metadata(key.get_secret_value() if key else None))
        with self.http() as http:
            page = (await http.get("/metrics", headers=headers, timeout=30)).raise_for_status().text
        samples = (s for family in text_string_to_metric_families(page) for s in family.samples)
        totals = defaultdict[str, float](float)
        for sample in samples:
            labels = (v for name, v in sample.labels.items() if name not in ("service", "replica"))
            totals[" ".join([sample.name, *labels])] += sample.value
        return dict(totals)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.client.close()
        if self._http:
            await self._http.aclose()


def _http_client(address: str, settings: Settings) -> httpx2.AsyncClient:
    trust = settings.tls_trust
    try:
        return httpx2.AsyncClient(
            base_url=f"{'https' if trust else 'http'}://{address}",
            headers=dict(key_metadata(settings.own_key)),
            verify=True if isinstance(trust, bool) else ssl.create_default_context(cafile=trust),
            # The load generator enforces its own timeout and concurrency. Proxy variables are
            # ignored, because a proxy would add to the measured latency.
            timeout=None,
            limits=httpx2.Limits(max_connections=None),
            trust_env=False,
        )
    except httpx2.InvalidURL:
        raise InvalidArgument(f"--http-server: {address!r} is not HOST:PORT") from None
