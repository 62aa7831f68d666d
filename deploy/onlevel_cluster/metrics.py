"""Merges every replica's Prometheus metrics, so that the cluster is one scrape target."""

from contextlib import suppress

from prometheus_client import REGISTRY, Metric
from ray import serve
from ray.serve.exceptions import RayServeException

from onlevel_cluster.controller import APPS, running_replicas

TIMEOUT_S = 3


def own_metrics() -> list[Metric]:
    context = serve.get_replica_context()
    labels = {"service": context.deployment, "replica": context.replica_tag}
    families = list(REGISTRY.collect())
    for family in families:
        family.samples = [s._replace(labels=s.labels | labels) for s in family.samples]
    return families


class ClusterCollector:
    def collect(self) -> list[Metric]:
        """A replica that does not answer in time is left out."""
        broadcasts = [
            serve.get_app_handle(APPS[service]).broadcast("metrics")
            for service, replicas in running_replicas().items()
            if replicas
        ]
        pages = []
        for answers in broadcasts:
            with suppress(TimeoutError, RayServeException):
                pages += answers.results(timeout_s=TIMEOUT_S, return_exceptions=True)
        merged: dict[str, Metric] = {}
        for family in (family for page in pages if isinstance(page, list) for family in page):
            if merged.setdefault(family.name, family) is not family:
                merged[family.name].samples += family.samples
        return list(merged.values())
