"""Talks to Serve's controller. These calls are not public, which is why Ray's version is pinned.

The public way is the dashboard's REST API, and a local cluster runs no dashboard.
"""

from dataclasses import dataclass
from typing import Any

import ray
from ray import serve
from ray.serve.context import _get_global_client
from ray.serve.schema import ServeApplicationSchema, ServeDeploySchema

from onlevel_cluster.profile import SERVICES, Service

APPS: dict[Service, str] = {service: f"onlevel-{service}" for service in SERVICES}


@dataclass(frozen=True)
class RunningReplica:
    id: str
    address: str
    pid: int
    gpus: list[str]


def running_replicas() -> dict[Service, list[RunningReplica]]:
    """The replicas that accept new calls: loaded, healthy and not draining."""
    deployments = _call_controller("_all_running_replicas")
    by_app = {deployment.app_name: replicas for deployment, replicas in deployments.items()}
    return {
        service: [
            RunningReplica(replica.replica_id.unique_id, **replica.replica_metadata)
            for replica in by_app.get(app, [])
        ]
        for service, app in APPS.items()
    }


def app_configs() -> dict[str, ServeApplicationSchema]:
    live = serve.status().applications
    configs = _call_controller("get_app_configs") if live else {}
    return {name: config for name, config in configs.items() if name in live}


def apply(changes: dict[Service, ServeApplicationSchema | None]) -> None:
    """Deploys or updates each given service, or deletes it if its config is None.

    Serve deletes applications that a new config omits, so the other applications' configs are sent
    again unchanged.
    """
    apps = {**app_configs(), **{APPS[service]: app for service, app in changes.items()}}
    config = ServeDeploySchema(
        applications=[app for app in apps.values() if app],
        target_capacity=serve.status().target_capacity,
    )
    _call_controller("apply_config", config)


def _call_controller(method: str, *arguments: object) -> Any:
    client: Any = _get_global_client()
    return ray.get(getattr(client._controller, method).remote(*arguments))
