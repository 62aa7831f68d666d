"""Merges every replica's Prometheus metrics, so that the cluster is one scrape target."""

from concurrent.futures import ThreadPoolExecutor

from prometheus_client import REGISTRY, Metric
from prometheus_client.core import GaugeMetricFamily
from ray import serve
from ray.serve.exceptions import RayServeException

from onlevel_cluster.controller import ReplicaWatch
from onlevel_cluster.profile import Service

TIMEOUT_S = 3


def own_metrics() -> dict[str, list[Metric]]:
    """This replica's metrics, under its id."""
    context = serve.get_replica_context()
    labels = {"service": context.deployment, "replica": context.replica_tag}
    families = list(REGISTRY.collect())
    for family in families:
        family.samples = [s._replace(labels=s.labels | labels) for s in family.samples]
    return {context.replica_tag: families}


class ClusterCollector:
    """A scrape asks nothing of Serve's controller, so it works while that is down."""

    def __init__(self, apps: dict[Service, str], watch: ReplicaWatch) -> None:
        self._watch = watch
        self._handles = {
            service: serve.get_deployment_handle(service, app, _check_exists=False)
            for service, app in apps.items()
        }
        for handle in self._handles.values():
            # A handle learns of its replicas from the controller, from its first use onwards.
            handle._init()

    def collect(self) -> list[Metric]:
        """A replica that does not answer in time is left out, and marked as down."""
        running, pages = dict(self._watch.running), own_metrics()
        with ThreadPoolExecutor() as threads:
            for answers in threads.map(self._ask, filter(running.get, running)):
                pages |= answers
        up = GaugeMetricFamily(
            "onlevel:replica_up", "Whether it answered this scrape.", labels=["service", "replica"]
        )
        for service, replicas in running.items():
            for replica in replicas:
                up.add_metric([service, replica.id], replica.id in pages)
        merged: dict[str, Metric] = {up.name: up}
        for family in (family for page in pages.values() for family in page):
            if merged.setdefault(family.name, family) is not family:
                merged[family.name].samples += family.samples
        return list(merged.values())

    def _ask(self, service: Service) -> dict[str, list[Metric]]:
        try:
            broadcast = self._handles[service].broadcast("metrics")
            answers = broadcast.results(timeout_s=TIMEOUT_S, return_exceptions=True)
        except (TimeoutError, RayServeException):
            return {}
        return {id_: page for one in answers if isinstance(one, dict) for id_, page in one.items()}
