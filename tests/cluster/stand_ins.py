"""Replicas that stand in for those on GPUs, and the functions that deploy them."""

import json
import time

from onlevel_cluster import joining

joining.prepare(None)

# ruff: noqa: E402
import ray
from ray import serve
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from onlevel_cluster import app, control, controller, store
from onlevel_cluster.profile import SERVICES
from onlevel_cluster.release import Source
from onlevel_cluster.replica import PredictorReplica, Replica
from onlevel_cluster.status import service_statuses
from onlevel_host.grpc_server import Role
from onlevel_runtime.batching import Batcher

# Like a GPU, it runs one batch at a time and leaves the CPU free. It is slower than a real one,
# so that three replicas and their callers fit on two cores.
BATCH_TEXTS = 64
BATCH_S = 0.04
TEXT_S = 0.002


class Paced:
    def __init__(self, predictor):
        self._predictor = predictor
        self._batcher = Batcher(self._occupy, BATCH_TEXTS)

    def _occupy(self, sizes):
        time.sleep(BATCH_S + TEXT_S * sum(sizes))
        return sizes

    async def predict(self, request):
        await self._batcher.submit(len(request.candidates), len(request.candidates))
        return await self._predictor.predict(request)


class PacedPredictor(PredictorReplica):
    async def _prepare(self):
        self._services.predictor = Paced(self._services.predictor)
        await super()._prepare()


class Weightless(Replica):
    """Loads nothing. In a placement group it takes GPUs as vLLM does: an actor in each bundle."""

    role = Role.LLM

    async def _prepare(self):
        group = ray.util.get_current_placement_group()
        self._ranks = [
            Rank.options(scheduling_strategy=PlacementGroupSchedulingStrategy(group, at)).remote()
            for at, bundle in enumerate(group.bundle_specs if group else [])
            if bundle.get("GPU")
        ]
        self._gpus = [gpu for rank in self._ranks for gpu in await rank.gpus.remote()]

    def record_replica_metadata(self):
        metadata = super().record_replica_metadata()
        return metadata | {"gpus": metadata["gpus"] + self._gpus}

    def _load(self):
        return 0


@ray.remote(num_cpus=0, num_gpus=1)
class Rank:
    def gpus(self):
        return ray.get_runtime_context().get_accelerator_ids()["GPU"]


def paced(arguments: app.Arguments):
    return app.application(arguments.service, store.load(arguments.app).profile, PacedPredictor)


def weightless(arguments: app.Arguments):
    return app.application(arguments.service, store.load(arguments.app).profile, Weightless)


def deploy(builder, services, release):
    configs = {release.apps[service]: app.app_config(service, release) for service in services}
    for name, config in configs.items():
        config.import_path = f"{__name__}:{builder.__name__}"
        store.save(name, release)
    controller.apply(configs)


def pace_the_predictor(least, most):
    with joining.joined(None):
        release = control.current()
        wants = release.profile.replicas["predictor"]
        wants.min, wants.max = least, most
        deploy(paced, ["predictor"], release)


def print_cluster_key():
    with joining.joined(None):
        print(store.cluster_key().get_secret_value())


def print_placement(name, local):
    with joining.joined(None):
        release = Source(name, on_one_machine=local).read()
        control.check_room(release.profile)
        serve.start(proxy_location="Disabled")
        deploy(weightless, SERVICES, release)
        control.wait_until_settled(release, lambda _: None)
        statuses = service_statuses()
        print(json.dumps({each: [r.gpus for r in statuses[each].running] for each in SERVICES}))
        control.remove()
