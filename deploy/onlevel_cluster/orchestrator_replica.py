"""The replica that takes callers' requests, and follows where the other services run."""

import asyncio

from onlevel_cluster.checks import check_reachable
from onlevel_cluster.controller import ReplicaWatch
from onlevel_cluster.metrics import ClusterCollector
from onlevel_cluster.profile import Service
from onlevel_cluster.replica import Replica, with_cluster_key
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import Role
from onlevel_host.remote import RemoteLlm, RemotePredictor
from onlevel_host.replicas import ReplicaPool
from onlevel_host.server import Server
from onlevel_settings import Settings

DISCOVERY_INTERVAL_S = 0.2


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

    def _settings(self, settings: Settings, port: int = 0) -> Settings:
        return settings.model_copy(update={"share_ports": True})

    async def _prepare(self) -> None:
        services, inward = self._services, with_cluster_key(self._services.settings)
        llm = services.llm = RemoteLlm("", inward)
        predictor = services.predictor = RemotePredictor("", inward)
        self._pools: dict[Service, ReplicaPool] = {
            "llm": llm.replicas,
            "predictor": predictor.replicas,
        }
        self._watch = ReplicaWatch(self._release.apps)
        services.collector = ClusterCollector(self._release.apps, self._watch)
        await super()._prepare()

    async def _listen(self, services: Services) -> Server:
        for service, pool in self._pools.items():
            await self._update_replicas()
            # When the whole cluster starts, the LLM may still be loading.
            if self._watch.running[service]:
                await check_reachable(service, pool, services.settings.failover_s)
        server = Server(services, self.role, self._release.profile.http_port)
        await server.start()
        await server.set_ready(True)
        self._discovery = asyncio.create_task(self._follow_replicas())
        return server

    async def _follow_replicas(self) -> None:
        while True:
            await asyncio.sleep(DISCOVERY_INTERVAL_S)
            await self._update_replicas()

    async def _update_replicas(self) -> None:
        for service, pool in self._pools.items():
            await pool.update([replica.address for replica in self._watch.running[service]])

    def _load(self) -> float:
        return self._services.orchestrator.open_replies
