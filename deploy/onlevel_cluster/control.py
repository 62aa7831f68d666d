"""Deploys, shows, scales and removes onlevel on the Ray cluster that this process has joined."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import ray
from ray import serve
from ray.exceptions import RayTaskError
from ray.serve.schema import ApplicationStatus

from onlevel.errors import FailedPrecondition
from onlevel_cluster import controller, local
from onlevel_cluster.app import ON_HEAD_NODE, app_config, store_profile, stored_profile
from onlevel_cluster.controller import APPS, RunningReplica
from onlevel_cluster.profile import SERVICES, Profile, Service

POLL_S = 0.5


@dataclass(frozen=True)
class ServiceStatus:
    status: str
    message: str
    states: dict[Any, int]
    """How many replicas are starting, running, stopping and so on."""
    running: list[RunningReplica]


def deploy(profile: Profile, report: Callable[[str], None]) -> None:
    serve.start(proxy_location="Disabled")
    store_profile(profile)
    controller.apply({service: app_config(service, profile.replicas[service]) for service in APPS})
    wait_until_settled(profile, report)


def status() -> dict[Service, ServiceStatus]:
    """Empty when onlevel is not deployed."""
    apps = serve.status().applications
    running = controller.running_replicas() if apps else {}
    statuses = {}
    for service, name in APPS.items():
        if app := apps.get(name):
            deployment = app.deployments.get(service)
            statuses[service] = ServiceStatus(
                status=app.status.value,
                message=(deployment and deployment.message) or app.message,
                states=deployment.replica_states if deployment else {},
                running=running[service],
            )
    return statuses


def scaled(service: Service, least: int, most: int) -> Profile:
    """The deployed profile, with new minimum and maximum replica counts for one service."""
    config = controller.app_configs().get(APPS[service])
    if not config or "profile" in config.args:
        raise FailedPrecondition(
            "`onlevel cluster start` deployed nothing here; under KubeRay, edit the RayService"
        )
    profile = stored_profile()
    profile.replicas[service].min, profile.replicas[service].max = least, most
    return profile


def scale(service: Service, profile: Profile) -> None:
    store_profile(profile)
    config = controller.app_configs()[APPS[service]]
    config.deployments = app_config(service, profile.replicas[service]).deployments
    controller.apply({service: config})


def check_vacant(profile: Profile) -> None:
    """Raises if onlevel is already deployed, or if its ports are in use on the head node."""
    if status():
        raise FailedPrecondition("onlevel is deployed here already; `onlevel cluster stop` ends it")
    check: Any = ray.remote(num_cpus=0, resources=ON_HEAD_NODE)(local.check_free)
    try:
        ray.get(check.remote(profile.settings.host, profile.settings.port, profile.http_port))
    except RayTaskError as error:
        raise FailedPrecondition(f"on the head node: {error.cause}") from None


def check_room(profile: Profile) -> None:
    """Raises if the cluster has too few GPUs or CPUs for the minimum replica counts.

    This is for a cluster that cannot add nodes, where Serve would wait for resources for ever.
    """
    for resource, field in [("GPU", "gpus"), ("CPU", "cpus")]:
        needed = sum(
            wants.min * getattr(wants, field) * (profile.ranks(service) if field == "gpus" else 1)
            for service, wants in profile.replicas.items()
        )
        if round(needed, 4) > (held := ray.cluster_resources().get(resource, 0)):
            raise FailedPrecondition(
                f"these replicas need {needed:g} {resource}s, and this machine has {held:g}"
            )


def wait_until_settled(profile: Profile, report: Callable[[str], None]) -> None:
    """Waits until each service's replica count is within its bounds and all of them are running."""
    reported = set()
    while True:
        statuses, settled = status(), 0
        if len(statuses) < len(SERVICES):
            raise FailedPrecondition("the cluster was stopped")
        for service, now in statuses.items():
            if now.status == ApplicationStatus.DEPLOY_FAILED:
                # The message is a traceback, and its last line gives the cause.
                cause = now.message.strip().splitlines()[-1].removeprefix("onlevel.errors.")
                raise FailedPrecondition(f"the {service} can't start: {cause}")
            if "to be scheduled" in now.message and now.message not in reported:
                reported.add(now.message)
                report(now.message)
            wants, count = profile.replicas[service], len(now.running)
            settled += wants.min <= count <= wants.max and count == sum(now.states.values())
        if settled == len(SERVICES):
            return
        time.sleep(POLL_S)


def remove() -> None:
    """Removes the orchestrators first, as their open replies need the other services to finish."""
    _remove(["orchestrator"])
    _remove(["llm", "predictor"])


def _remove(services: Iterable[Service]) -> None:
    if deployed := status().keys() & services:
        controller.apply(dict.fromkeys(deployed))
    while status().keys() & deployed:
        time.sleep(POLL_S)
