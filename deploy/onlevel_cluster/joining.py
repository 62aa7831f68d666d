"""Connects to a Ray cluster: the local one, or the one at a given Ray address."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from onlevel.errors import FailedPrecondition
from onlevel_cluster import local


def prepare(ray_address: str | None) -> None:
    """Sets up Ray's environment variables. Call it before importing Ray, which reads them then."""
    if not ray_address:
        os.environ.pop("RAY_AUTH_TOKEN", None)
        os.environ.update(local.RAY_ENVIRONMENT)
    try:
        import ray.serve  # noqa: F401
    except ImportError as error:
        raise FailedPrecondition(f"a cluster needs `pip install '.[cluster]'` ({error})") from None


@contextmanager
def joined(ray_address: str | None) -> Iterator[None]:
    import ray

    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    address = ray_address or local.ray_address()
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise FailedPrecondition(
            f"can't join Ray at {address}: {' '.join(str(error).split())}"
        ) from None
    interrupt_on_sigterm()
    try:
        yield
    finally:
        ray.shutdown()
        interrupt_on_sigterm()


def interrupt_on_sigterm() -> None:
    """Makes SIGTERM raise KeyboardInterrupt, so that the caller can drain the cluster.

    Connecting to Ray and disconnecting both replace the signal handler with one that would skip the
    drain, so this must be called again after each.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
