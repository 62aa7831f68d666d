"""How every onlevel gRPC connection is set up."""

DEFAULT_PORT = 50051
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
KEEPALIVE_MS = 10_000

OPTIONS = [
    # The words of a long text are many times its size.
    ("grpc.max_receive_message_length", 64 << 20),
    # Pings notice a peer that vanished without closing its connection.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]
