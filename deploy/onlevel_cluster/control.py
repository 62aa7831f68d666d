"""Deploys, scales and removes onlevel on the Ray cluster that this process has joined."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import ray
from ray import serve
from ray.exceptions import ActorAlreadyExistsError, RayTaskError
from ray.serve.schema import ApplicationStatus

from onlevel.errors import FailedPrecondition
from onlevel_cluster import controller, local, store
from onlevel_cluster.app import ON_HEAD_NODE, app_config
from onlevel_cluster.profile import SERVICES, Profile
from onlevel_cluster.release import Release
from onlevel_cluster.status import app_statuses, is_deployed, service_of

POLL_S = 0.5

Report: TypeAlias = Callable[[str], None]


class _Lock:
    """Holding this actor's name is the lock. Ray frees it even if the command is killed."""


@contextmanager
def exclusive() -> Iterator[None]:
    """Lets one command at a time change the cluster."""
    actor: Any = ray.remote(num_cpus=0)(_Lock)
    try:
        lock = actor.options(name="lock", namespace="onlevel").remote()
    except ActorAlreadyExistsError:
        raise FailedPrecondition("another `onlevel cluster` command is changing it") from None
    try:
        yield
    finally:
        ray.kill(lock)


def deploy(release: Release, report: Report) -> None:
    serve.start(proxy_location="Disabled")
    for app in release.apps.values():
        store.save(app, release)
    adopt(release)
    wait_until_settled(release, report)


def adopt(release: Release) -> None:
    """Makes this the current release, and gives each of its services its bounds."""
    store.save(store.CURRENT, release)
    controller.apply({release.apps[each]: app_config(each, release) for each in SERVICES})


def current() -> Release:
    if not (store.has(store.CURRENT) and is_deployed(release := store.load(store.CURRENT))):
        raise FailedPrecondition(
            "`onlevel cluster start` deployed nothing here; under KubeRay, edit the RayService"
        )
    return release


def check_vacant(profile: Profile) -> None:
    """Raises if onlevel is already deployed, or if its ports are in use on the head node."""
    if app_statuses():
        raise FailedPrecondition("onlevel is deployed here already; `onlevel cluster stop` ends it")
    check: Any = ray.remote(num_cpus=0, resources=ON_HEAD_NODE)(local.check_free)
    try:
        ray.get(check.remote(profile.settings.host, profile.settings.port, profile.http_port))
    except RayTaskError as error:
        raise FailedPrecondition(f"on the head node: {error.cause}") from None


def has_one_gpu_node(profile: Profile) -> bool:
    """Whether all of the cluster's GPUs are on one node, and are enough for an LLM replica."""
    gpus = [node["Resources"].get("GPU", 0) for node in ray.nodes() if node["Alive"]]
    return bool(sum(gpus) == max(gpus) >= profile.reserved("llm")["GPU"])


def check_room(profile: Profile) -> None:
    """Raises if the cluster has too few GPUs or CPUs for the minimum replica counts.

    This is for a cluster that cannot add nodes, where Serve would wait for resources for ever.
    """
    for resource in ("GPU", "CPU"):
        needed = sum(profile.replicas[s].min * profile.reserved(s)[resource] for s in SERVICES)
        if round(needed, 4) > (held := ray.cluster_resources().get(resource, 0)):
            raise FailedPrecondition(
                f"these replicas need {needed:g} {resource}s, and this machine has {held:g}"
            )


def wait_until_settled(release: Release, report: Report) -> None:
    """Waits until each service's replica count is within its bounds and all of them are running."""
    wanted = release.profile.replicas
    wait_for({release.apps[s]: range(wanted[s].min, wanted[s].max + 1) for s in SERVICES}, report)


def wait_for(counts: dict[str, range], report: Report, *, strict: bool = False) -> None:
    """Waits until each application has one of the given replica counts, all of them running.

    Serve retries a replica that fails to start, and for ever once another runs. With `strict`, the
    first such failure raises.
    """
    reported = set()
    while True:
        statuses, settled = app_statuses(), 0
        for app, wanted in counts.items():
            now = statuses.get(app)
            if not now or now.status == ApplicationStatus.DELETING:
                raise FailedPrecondition("the cluster was stopped")
            if now.count in wanted and now.count == len(now.running):
                settled += 1
            elif now.status == ApplicationStatus.DEPLOY_FAILED or (
                strict and "failed to start" in now.message
            ):
                # The message is a traceback, and its last line gives the cause.
                cause = now.message.strip().splitlines()[-1].removeprefix("onlevel.errors.")
                raise FailedPrecondition(f"the {service_of(app)} can't start: {cause}")
            elif "to be scheduled" in now.message and now.message not in reported:
                reported.add(now.message)
                report(now.message)
        if settled == len(counts):
            return
        time.sleep(POLL_S)


def remove(keep: Collection[str] = ()) -> None:
    """Removes the orchestrators first, as their open replies need the other services to finish."""
    for services in [{"orchestrator"}, {"llm", "predictor"}]:
        while going := {
            app: now.status
            for app, now in app_statuses().items()
            if service_of(app) in services and app not in keep
        }:
            if set(going.values()) != {ApplicationStatus.DELETING.value}:
                controller.apply(dict.fromkeys(going))
            time.sleep(POLL_S)
    store.forget_all_but(keep)
