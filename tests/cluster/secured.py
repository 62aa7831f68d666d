"""A local cluster with a key and TLS on every hop, and ways to watch it."""

import asyncio
import ssl
import urllib.request
from collections import Counter

import psutil
import trustme
from prometheus_client.parser import text_string_to_metric_families

from cluster.clusters import PATIENCE_S, Operator

KEY = "a-key-for-tests"
HTTP = "https://127.0.0.1:8000"
PROFILE = f"""
api_key = "{KEY}"
tls_certificate = "server.pem"
tls_private_key = "server.pem"
tls_trust = "authority.pem"
drain_s = 300
llm = {{ dtype = "float32" }}
predictor = {{ dtype = "float32" }}

[replicas]
llm = {{ min = 2, max = 2 }}
predictor = {{ min = 2, max = 2, target_load = 8, upscale_delay_s = 2, downscale_delay_s = 5 }}
orchestrator = {{ min = 2, max = 2 }}
"""


class Cluster(Operator):
    def __init__(self, home, predictor, **variables):
        super().__init__(home, ONLEVEL_PREDICTOR__DEFAULT=predictor, **variables)
        authority = trustme.CA()
        self.trust = home / "authority.pem"
        authority.cert_pem.write_to_path(self.trust)
        pair = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        pair.write_to_path(home / "server.pem")
        self.edit()
        self.tls = ssl.create_default_context(cafile=self.trust)

    def edit(self, *lines, profile=PROFILE):
        (self.home / "profile.toml").write_text("\n".join([*lines, profile]))

    def get(self, path, key=KEY):
        request = urllib.request.Request(HTTP + path, headers={"authorization": f"Bearer {key}"})
        with urllib.request.urlopen(request, context=self.tls, timeout=120) as response:
            return response.read().decode()

    async def metric(self, name, service):
        """Its value at each replica of the service."""
        values, page = Counter(), await asyncio.to_thread(self.get, "/metrics")
        for family in text_string_to_metric_families(page):
            for sample in family.samples:
                if sample.name == name and sample.labels["service"] == service:
                    values[sample.labels["replica"]] += sample.value
        return values

    async def wait_for(self, service, count, without=()):
        async with asyncio.timeout(PATIENCE_S):
            while True:
                running = (await self.metric("process_start_time_seconds", service)).keys()
                if len(running) == count and running.isdisjoint(without):
                    return
                await asyncio.sleep(2)

    def processes(self):
        """The head and everything that Ray started for it."""
        replica = psutil.Process(next(iter(self.replicas()["llm"].values()))["pid"])
        head = next(p for p in replica.parents() if "onlevel_cluster.head" in p.cmdline())
        return [head, *head.children(recursive=True)]
