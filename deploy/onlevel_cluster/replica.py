"""The replica classes that Ray Serve runs.

Each starts the same server as `onlevel serve`. Calls go straight to that server's port, not through
Serve.
"""

import asyncio
import os
from contextlib import suppress
from typing import Any, ClassVar

import ray
from prometheus_client import Metric
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException

from onlevel_cluster.controller import running_replicas
from onlevel_cluster.load import LOAD, TimedPredictor
from onlevel_cluster.metrics import ClusterCollector, own_metrics
from onlevel_cluster.profile import Profile
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import Role
from onlevel_host.logs import log_as_json
from onlevel_host.remote import RemoteLlm, RemotePredictor
from onlevel_host.server import Server, warm_up
from onlevel_llm.service import LlmService
from onlevel_meter.levels import Language
from onlevel_settings import Settings

DISCOVERY_INTERVAL_S = 0.5


class Replica:
    """The base class of the three services' replicas. Serve calls its public methods."""

    role: ClassVar[Role]

    async def __init__(self, profile: Profile) -> None:  # type: ignore[misc]
        log_as_json()
        self._profile = profile
        self._services = Services(self._settings(profile.settings))
        self._server: Server | None = None
        await self._prepare()
        await self._listen()

    def record_replica_metadata(self) -> dict[str, Any]:
        gpus = ray.get_runtime_context().get_accelerator_ids().get("GPU", [])
        address = self._server and self._server.grpc.address
        return {"address": address, "pid": os.getpid(), "gpus": gpus}

    async def record_autoscaling_stats(self) -> dict[str, float]:
        return {LOAD: self._load()}

    async def metrics(self) -> list[Metric]:
        return own_metrics()

    async def __del__(self) -> None:
        """Serve awaits this before it ends the process."""
        if self._server:
            await self._server.stop()

    def _settings(self, settings: Settings) -> Settings:
        """Listens on any free port of the node's address, which is loopback in a local cluster.

        TLS is off unless `tls_trust` is set, because the orchestrators would not connect with it.
        """
        plain = {} if settings.tls_trust else {"tls_certificate": None, "tls_private_key": None}
        own = {"host": ray.util.get_node_ip_address(), "port": 0}
        return settings.model_copy(update=own | plain)

    async def _prepare(self) -> None:
        await warm_up(self._services, self.role)

    async def _listen(self) -> None:
        self._server = Server(self._services, self.role, http_port=None)
        await self._server.start()
        await self._server.set_ready(True)

    def _load(self) -> float:
        raise NotImplementedError


class LlmReplica(Replica):
    role = Role.LLM

    async def check_health(self) -> None:
        if failure := self._llm.failure:
            raise RuntimeError(failure)

    async def _prepare(self) -> None:
        self._llm = self._services.llm = LlmService(self._services.settings.llm)
        await self._llm.load(Language.ENGLISH)
        await super()._prepare()

    def _load(self) -> float:
        return self._llm.open_streams


class PredictorReplica(Replica):
    role = Role.PREDICTOR

    async def _prepare(self) -> None:
        await super()._prepare()
        self._timed = TimedPredictor(self._services.predictor)
        self._services.predictor = self._timed  # type: ignore[assignment]

    def _load(self) -> float:
        return self._timed.take_load()


class OrchestratorReplica(Replica):
    """The orchestrators on a node share the client ports; the kernel balances connections."""

    role = Role.ORCHESTRATOR

    async def check_health(self) -> None:
        if self._discovery.done():
            self._discovery.result()

    async def __del__(self) -> None:
        if self._server:
            self._discovery.cancel()
        await super().__del__()

    def _settings(self, settings: Settings) -> Settings:
        return settings.model_copy(update={"share_ports": True})

    async def _prepare(self) -> None:
        services = self._services
        self._llm = services.llm = RemoteLlm("", services.settings)
        self._predictor = services.predictor = RemotePredictor("", services.settings)
        services.collector = ClusterCollector()
        await super()._prepare()

    async def _listen(self) -> None:
        server = Server(self._services, self.role, self._profile.http_port)
        await server.start()
        await self._find_replicas(server)
        self._discovery = asyncio.create_task(self._poll_replicas(server))
        self._server = server

    async def _poll_replicas(self, server: Server) -> None:
        while True:
            await asyncio.sleep(DISCOVERY_INTERVAL_S)
            # While Serve's controller is restarting, the last known replica list stays in use.
            with suppress(RayError, RayServeException):
                await self._find_replicas(server)

    async def _find_replicas(self, server: Server) -> None:
        running = await asyncio.to_thread(running_replicas)
        await self._llm.replicas.update([replica.address for replica in running["llm"]])
        await self._predictor.replicas.update([replica.address for replica in running["predictor"]])
        await server.set_ready(bool(running["llm"] and running["predictor"]))

    def _load(self) -> float:
        return self._services.orchestrator.open_replies
