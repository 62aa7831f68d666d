"""The three services as Ray Serve applications: what each replica reserves, and how they scale."""

import pickle
from typing import Any

from pydantic import BaseModel
from ray import serve
from ray.experimental.internal_kv import _internal_kv_get, _internal_kv_put
from ray.serve.schema import DeploymentSchema, ServeApplicationSchema

from onlevel_cluster.controller import APPS
from onlevel_cluster.load import replicas_wanted
from onlevel_cluster.profile import Profile, Replicas, Service, load_profile
from onlevel_cluster.replica import LlmReplica, OrchestratorReplica, PredictorReplica, Replica

REPLICAS: dict[Service, type[Replica]] = {
    "llm": LlmReplica,
    "predictor": PredictorReplica,
    "orchestrator": OrchestratorReplica,
}
ON_HEAD_NODE = {"node:__internal_head__": 0.001}
# The profile is passed through Ray's internal key-value store, under this key. It holds API keys,
# and Serve would log it if it were an application argument.
_STORED_PROFILE = b"onlevel/profile"


class Arguments(BaseModel, extra="forbid"):
    service: Service
    profile: str | None = None
    """A profile name, or a path on the cluster. Default: what `onlevel cluster start` stored."""


def build(arguments: Arguments) -> serve.Application:
    """The application builder that a Serve config names as its `import_path`."""
    profile = load_profile(arguments.profile) if arguments.profile else stored_profile()
    return application(arguments.service, profile, REPLICAS[arguments.service])


def application(service: Service, profile: Profile, replica: type[Replica]) -> serve.Application:
    deployment = serve.deployment(
        name=service,
        autoscaling_config=_autoscaling(profile.replicas[service]),
        # Only metrics requests go through Serve, so this limits nothing. It is high because Serve
        # warns when it is below the autoscaling target.
        max_ongoing_requests=10_000,
        health_check_period_s=2,
        # This delay lets every orchestrator drop a stopping replica from its list before the
        # replica shuts down.
        graceful_shutdown_wait_loop_s=2,
        graceful_shutdown_timeout_s=profile.settings.drain_s + 10,
        max_constructor_retry_count=3,
        **_placement(service, profile),
    )
    return deployment(replica).bind(profile)


def app_config(service: Service, replicas: Replicas) -> ServeApplicationSchema:
    """One service's Serve config. If only `replicas` changes, Serve restarts no replica."""
    return ServeApplicationSchema(
        name=APPS[service],
        import_path=f"{__name__}:build",
        args={"service": service},
        route_prefix=None,
        deployments=[DeploymentSchema(name=service, autoscaling_config=_autoscaling(replicas))],
    )


def store_profile(profile: Profile) -> None:
    _internal_kv_put(_STORED_PROFILE, pickle.dumps(profile))


def stored_profile() -> Profile:
    profile: Profile = pickle.loads(_internal_kv_get(_STORED_PROFILE))
    return profile


def _autoscaling(replicas: Replicas) -> dict[str, Any]:
    return {
        "min_replicas": replicas.min,
        "max_replicas": replicas.max,
        "target_ongoing_requests": replicas.target_load,
        "upscale_delay_s": replicas.upscale_delay_s,
        "downscale_delay_s": replicas.downscale_delay_s,
        "metrics_interval_s": 2,
        "look_back_period_s": 10,
        "policy": {"policy_function": f"{replicas_wanted.__module__}:{replicas_wanted.__name__}"},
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
