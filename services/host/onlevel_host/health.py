"""Whether a process can serve, as `/health`, gRPC's health check and `Status` report it."""

import asyncio
from collections.abc import Sequence
from enum import StrEnum

from onlevel_host.replicas import ReplicaPool
from onlevel_runtime.progress import progress


class Phase(StrEnum):
    LOADING = "loading"
    READY = "ready"
    DRAINING = "draining"


class Health:
    def __init__(self, stuck_after_s: float) -> None:
        self.phase = Phase.LOADING
        self.needs: Sequence[ReplicaPool] = ()
        """The other services that this process can't serve without."""
        self._stuck_after_s = stuck_after_s

    @property
    def status(self) -> str:
        if self.phase is not Phase.READY:
            return self.phase
        if progress.longest_step_s > self._stuck_after_s:
            return "stuck"
        return self.phase if all(pool.has_ready_replica for pool in self.needs) else "no_replica"

    @property
    def is_ready(self) -> bool:
        return self.status == Phase.READY

    async def check(self) -> None:
        await asyncio.gather(*(pool.probe() for pool in self.needs))
