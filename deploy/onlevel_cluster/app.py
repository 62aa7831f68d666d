"""The three services as Ray Serve applications: what each replica reserves, and how they scale."""

from typing import Any

from pydantic import BaseModel
from ray import serve
from ray.serve.schema import DeploymentSchema, ServeApplicationSchema

from onlevel_cluster import store
from onlevel_cluster.load import replicas_wanted
from onlevel_cluster.orchestrator_replica import OrchestratorReplica
from onlevel_cluster.profile import Profile, Service
from onlevel_cluster.release import APPS, Release, Source
from onlevel_cluster.replica import LlmReplica, PredictorReplica, Replica

REPLICAS: dict[Service, type[Replica]] = {
    "llm": LlmReplica,
    "predictor": PredictorReplica,
    "orchestrator": OrchestratorReplica,
}
ON_HEAD_NODE = {"node:__internal_head__": 0.001}


class Arguments(BaseModel, extra="forbid"):
    service: Service
    profile: str | None = None
    """A profile name, or a path on the cluster."""
    app: str | None = None
    """In place of `profile`: the name under which `onlevel cluster` stored a release."""


def build(arguments: Arguments) -> serve.Application:
    """The application builder that a Serve config names as its `import_path`."""
    app = arguments.app or APPS[arguments.service]
    if arguments.profile:
        store.save(app, Source(arguments.profile).read())
    return application(arguments.service, store.load(app).profile, REPLICAS[arguments.service])


def application(service: Service, profile: Profile, replica: type[Replica]) -> serve.Application:
    deployment = serve.deployment(
        name=service,
        # Only metrics requests go through Serve, so this limits nothing. It is high because Serve
        # warns when it is below the autoscaling target.
        max_ongoing_requests=10_000,
        health_check_period_s=2,
        # This delay lets every orchestrator drop a stopping replica from its list before the
        # replica shuts down.
        graceful_shutdown_wait_loop_s=2,
        max_constructor_retry_count=3,
        **_adjustable(service, profile),
        **_placement(service, profile),
    )
    return deployment(replica).bind()


def app_config(
    service: Service, release: Release, count: int | None = None
) -> ServeApplicationSchema:
    """One service's Serve config, with exactly `count` replicas if that is given."""
    app, options = release.apps[service], _adjustable(service, release.profile)
    if count:
        options["autoscaling_config"] |= {"min_replicas": count, "max_replicas": count}
    return ServeApplicationSchema(
        name=app,
        import_path=f"{__name__}:build",
        args={"service": service, "app": app},
        route_prefix=None,
        deployments=[DeploymentSchema(name=service, **options)],
    )


def _adjustable(service: Service, profile: Profile) -> dict[str, Any]:
    """The options that Serve changes without restarting a replica."""
    replicas = profile.replicas[service]
    policy = f"{replicas_wanted.__module__}:{replicas_wanted.__name__}"
    return {
        "graceful_shutdown_timeout_s": profile.settings.drain_s + 10,
        "autoscaling_config": {
            "min_replicas": replicas.min,
            "max_replicas": replicas.max,
            "target_ongoing_requests": replicas.target_load,
            "upscale_delay_s": replicas.upscale_delay_s,
            "downscale_delay_s": replicas.downscale_delay_s,
            "metrics_interval_s": 2,
            "look_back_period_s": 10,
            "policy": {"policy_function": policy},
        },
    }


def _placement(service: Service, profile: Profile) -> dict[str, Any]:
    wants, ranks = profile.replicas[service], profile.ranks(service)
    resources = wants.resources
    if resources is None:
        resources = ON_HEAD_NODE if service == "orchestrator" else {}
    actor = {"num_cpus": wants.cpus, "resources": resources}
    if service != "llm" or not profile.ranks_are_actors:
        return {"ray_actor_options": actor | {"num_gpus": wants.gpus * ranks}}
    # vLLM starts a worker actor in each bundle that has a GPU. The Serve replica itself runs in the
    # first bundle, so that one also reserves its CPUs and custom resources.
    bundles = [{"GPU": wants.gpus} for _ in range(ranks)]
    bundles[0] |= {"CPU": wants.cpus, **resources}
    return {
        "ray_actor_options": actor,
        "placement_group_bundles": bundles,
        "placement_group_strategy": "PACK",
    }
