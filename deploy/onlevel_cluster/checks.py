"""What a replica verifies before it takes calls, so that a broken one never replaces a good one."""

import asyncio
import time

from onlevel.errors import FailedPrecondition
from onlevel_host.replicas import ReplicaPool


def check_gpus(gpus: list[str]) -> None:
    """Without this, the device `auto` would be the CPU, and the replica would only seem healthy."""
    if gpus:
        import torch

        try:
            torch.cuda.init()
        # A build of torch without CUDA raises AssertionError.
        except (AssertionError, RuntimeError) as error:
            raise FailedPrecondition(
                f"it was given GPU {','.join(gpus)}, which torch can't use "
                f"({str(error).splitlines()[0]}); check NVIDIA's driver and LD_LIBRARY_PATH"
            ) from None


async def check_reachable(service: str, pool: ReplicaPool, patience_s: float) -> None:
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        await pool.probe()
        if pool.has_ready_replica:
            return
        await asyncio.sleep(0.5)
    raise FailedPrecondition(
        f"orchestrators get no answer from the {service}; "
        "check the network, and that tls_trust covers its certificate"
    )
