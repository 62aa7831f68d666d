"""The replica classes that Ray Serve runs: what all share, the LLM's and the predictor's.

Each starts the same server as `onlevel serve`. Calls go straight to that server's port, not through
Serve.
"""

import asyncio
import os
from typing import Any, ClassVar

import ray
from prometheus_client import Metric
from ray import serve

from onlevel.errors import OnlevelError
from onlevel_cluster import store
from onlevel_cluster.checks import check_gpus, check_reachable
from onlevel_cluster.load import LOAD, TimedPredictor
from onlevel_cluster.metrics import own_metrics
from onlevel_cluster.release import ORCHESTRATORS_ONLY, Release
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import Role
from onlevel_host.logs import log_as_json
from onlevel_host.replicas import ReplicaPool
from onlevel_host.server import Server, warm_up
from onlevel_llm.service import LlmService
from onlevel_meter.levels import Language
from onlevel_runtime.progress import progress
from onlevel_settings import Settings

# A model whose step has taken this long has hung, and only a new process helps.
HUNG_STEP_S = 300


class Replica:
    """The base class of the three services' replicas. Serve calls its public methods."""

    role: ClassVar[Role]

    async def __init__(self) -> None:  # type: ignore[misc]
        log_as_json()
        self._server: Server | None = None
        self._draining: list[asyncio.Task[None]] = []
        self._release = _stored_release()
        self._services = Services(self._settings(self._release.profile.settings))
        await self._prepare()
        self._server = await self._listen(self._services)

    def record_replica_metadata(self) -> dict[str, Any]:
        address = self._server and self._server.grpc.address
        return {"address": address, "pid": os.getpid(), "gpus": _gpus()}

    async def record_autoscaling_stats(self) -> dict[str, float]:
        return {LOAD: self._load()}

    async def check_health(self) -> None:
        if progress.longest_step_s > HUNG_STEP_S:
            raise RuntimeError(f"a step of the model has taken over {HUNG_STEP_S} s")

    async def metrics(self) -> dict[str, list[Metric]]:
        return own_metrics()

    async def reload(self) -> str | None:
        """Serves the loaded model with the stored settings, on the same port. Returns any error."""
        assert self._server
        port = int(self._server.grpc.address.rpartition(":")[2])
        try:
            await self._rehearse(self._with_stored_settings(port=0))
            services = self._with_stored_settings(port)
            old, self._server = self._server, await self._listen(services)
        except (OnlevelError, OSError) as error:
            return str(error)
        self._services = services
        self._draining.append(asyncio.create_task(old.stop()))
        return None

    async def __del__(self) -> None:
        """Serve awaits this before it ends the process."""
        if self._server:
            await asyncio.gather(self._server.stop(), *self._draining)

    def _with_stored_settings(self, port: int) -> Services:
        services = Services(self._settings(_stored_release().profile.settings, port))
        setattr(services, self.role, getattr(self._services, self.role))
        return services

    async def _rehearse(self, services: Services) -> None:
        """Tries new settings on a spare port, calling as today's orchestrators do."""
        server, settings = await self._listen(services), self._services.settings
        pool = ReplicaPool(self.role, [server.grpc.address], settings, slack=0)
        try:
            await check_reachable(self.role, pool, settings.failover_s)
        finally:
            await pool.update([])
            await server.stop()

    def _settings(self, settings: Settings, port: int = 0) -> Settings:
        """Listens on the node's address, which is loopback in a local cluster.

        TLS is off unless `tls_trust` is set, because the orchestrators would not connect with it.
        """
        unused = {
            name: field.get_default(call_default_factory=True)
            for name, field in Settings.model_fields.items()
            if name in ORCHESTRATORS_ONLY
        }
        plain = {} if settings.tls_trust else {"tls_certificate": None, "tls_private_key": None}
        own = {"host": ray.util.get_node_ip_address(), "port": port, "share_ports": True}
        return with_cluster_key(settings.model_copy(update=unused | own | plain))

    async def _prepare(self) -> None:
        await warm_up(self._services, self.role)

    async def _listen(self, services: Services) -> Server:
        server = Server(services, self.role, http_port=None)
        await server.start()
        await server.set_ready(True)
        return server

    def _load(self) -> float:
        raise NotImplementedError


class LlmReplica(Replica):
    role = Role.LLM

    async def check_health(self) -> None:
        if failure := self._llm.failure:
            raise RuntimeError(failure)
        await super().check_health()

    async def _prepare(self) -> None:
        check_gpus(_gpus())
        self._llm = self._services.llm = LlmService(self._services.settings.llm)
        await self._llm.load(Language.ENGLISH)
        await super()._prepare()

    def _load(self) -> float:
        return self._llm.open_streams


class PredictorReplica(Replica):
    role = Role.PREDICTOR

    async def _prepare(self) -> None:
        check_gpus(_gpus())
        await super()._prepare()
        self._timed = TimedPredictor(self._services.predictor)
        self._services.predictor = self._timed  # type: ignore[assignment]

    def _load(self) -> float:
        return self._timed.take_load()


def _stored_release() -> Release:
    return store.load(serve.get_replica_context().app_name)


def with_cluster_key(settings: Settings) -> Settings:
    return settings.model_copy(update={"api_key": store.cluster_key()})


def _gpus() -> list[str]:
    return ray.get_runtime_context().get_accelerator_ids().get("GPU", [])
