"""How every onlevel gRPC connection is set up."""

from pathlib import Path
from typing import TypeAlias

import grpc

from onlevel.errors import InvalidArgument

Trust: TypeAlias = bool | Path | str
"""False for plaintext, True for TLS with the public CAs, or the path of a CA's PEM file."""

DEFAULT_PORT = 50051
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
KEEPALIVE_MS = 10_000

_OPTIONS = [
    # A Score response describes every word, so it is many times the size of the scored text.
    ("grpc.max_receive_message_length", 64 << 20),
    # Keepalive pings detect a peer that disappeared without closing its connection.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


def open_channel(address: str, tls: Trust = False) -> grpc.Channel:
    if tls:
        return grpc.secure_channel(address, _credentials(tls), _OPTIONS)
    return grpc.insecure_channel(address, _OPTIONS)


def open_async_channel(address: str, tls: Trust = False) -> grpc.aio.Channel:
    if tls:
        return grpc.aio.secure_channel(address, _credentials(tls), _OPTIONS)
    return grpc.aio.insecure_channel(address, _OPTIONS)


def key_metadata(api_key: str | None) -> tuple[tuple[str, str], ...]:
    if api_key and not (api_key.isascii() and api_key.isprintable()):
        raise InvalidArgument("api_key: must be printable ASCII")
    return (("authorization", f"Bearer {api_key}"),) if api_key else ()


def _credentials(tls: Trust) -> grpc.ChannelCredentials:
    try:
        return grpc.ssl_channel_credentials(
            None if isinstance(tls, bool) else Path(tls).read_bytes()
        )
    except OSError as error:
        raise InvalidArgument(f"tls: can't read {tls}: {error.strerror}") from None
