"""Talks to Serve's controller. These calls are not public, which is why Ray's version is pinned.

The public way is the dashboard's REST API, and a local cluster runs no dashboard.
"""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray
from ray import serve
from ray.serve._private.common import DeploymentID, DeploymentTargetInfo, RunningReplicaInfo
from ray.serve._private.long_poll import LongPollClient, LongPollNamespace
from ray.serve.context import _get_global_client
from ray.serve.schema import ServeApplicationSchema, ServeDeploySchema

from onlevel_cluster.profile import Service


@dataclass(frozen=True)
class RunningReplica:
    """A replica that accepts new calls: loaded, healthy and not draining."""

    id: str
    address: str
    pid: int
    gpus: list[str]


class ReplicaWatch:
    """Follows the running replicas of some applications, from inside a replica.

    A restarted controller lists no replicas until it has found them again. It holds back its
    notifications until then, so the last known replicas stay in use.
    """

    def __init__(self, apps: dict[Service, str]) -> None:
        self.running: dict[Service, list[RunningReplica]] = {service: [] for service in apps}
        listeners: Any = {
            (LongPollNamespace.DEPLOYMENT_TARGETS, DeploymentID(service, app)): partial(
                self._update, service
            )
            for service, app in apps.items()
        }
        name = serve.get_replica_context().replica_tag
        self._client = LongPollClient(_controller(), listeners, asyncio.get_running_loop(), name)

    def _update(self, service: Service, targets: DeploymentTargetInfo) -> None:
        self.running[service] = _described(targets.running_replicas)


def running_replicas(apps: Collection[str]) -> dict[str, list[RunningReplica]]:
    deployments = ray.get(_controller()._all_running_replicas.remote())
    return {
        deployment.app_name: _described(replicas)
        for deployment, replicas in deployments.items()
        if deployment.app_name in apps
    }


def apply(changes: dict[str, ServeApplicationSchema | None]) -> None:
    """Deploys or updates each given application, or deletes it if its config is None.

    Serve deletes applications that a new config omits, so the other applications' configs are sent
    again unchanged.
    """
    status, configs = serve.status(), ray.get(_controller().get_app_configs.remote())
    apps = {name: app for name, app in configs.items() if name in status.applications} | changes
    config = ServeDeploySchema(
        applications=[app for app in apps.values() if app], target_capacity=status.target_capacity
    )
    ray.get(_controller().apply_config.remote(config))


def _described(replicas: list[RunningReplicaInfo]) -> list[RunningReplica]:
    return [RunningReplica(each.replica_id.unique_id, **each.replica_metadata) for each in replicas]


def _controller() -> Any:
    client: Any = _get_global_client()
    return client._controller
