"""What is deployed on the Ray cluster that this process has joined."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ray import serve
from ray.serve.schema import ApplicationStatus

from onlevel_cluster import controller
from onlevel_cluster.controller import RunningReplica
from onlevel_cluster.profile import SERVICES, Service
from onlevel_cluster.release import APPS, Release


@dataclass
class ServiceStatus:
    status: str
    message: str
    states: dict[Any, int]
    """How many replicas are starting, running, stopping and so on."""
    running: list[RunningReplica]

    @property
    def count(self) -> int:
        return sum(self.states.values())


def is_deployed(release: Release) -> bool:
    live = {app for app, now in app_statuses().items() if now.status != ApplicationStatus.DELETING}
    return live >= set(release.apps.values())


def app_statuses() -> dict[str, ServiceStatus]:
    """By application. A service has two while `apply` replaces it."""
    apps = {name: app for name, app in serve.status().applications.items() if service_of(name)}
    running, statuses = controller.running_replicas(apps) if apps else {}, {}
    for name, app in apps.items():
        deployment = next(iter(app.deployments.values()), None)
        statuses[name] = ServiceStatus(
            status=app.status.value,
            message=(deployment and deployment.message) or app.message,
            states=deployment.replica_states if deployment else {},
            running=running.get(name, []),
        )
    return statuses


def service_statuses() -> dict[Service, ServiceStatus]:
    """By service. It is empty when onlevel is not deployed."""
    by_app, statuses = app_statuses(), dict[Service, ServiceStatus]()
    for service in SERVICES:
        if apps := [now for name, now in by_app.items() if service_of(name) == service]:
            states = sum((Counter(app.states) for app in apps), Counter[Any]())
            running = [replica for app in apps for replica in app.running]
            statuses[service] = ServiceStatus(
                apps[-1].status, apps[-1].message, {**states}, running
            )
    return statuses


def service_of(app: str) -> Service | None:
    return next((s for s in SERVICES if re.fullmatch(f"{APPS[s]}(-[0-9a-f]{{6}})?", app)), None)
