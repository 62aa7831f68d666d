import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx2
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from onlevel import Client

FOLDER = Path(__file__).parents[2] / "deploy" / "monitoring"
PANELS = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
RULES = yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"][0]["rules"]
QUERIES = [each["expr"] for each in [*RULES, *(t for panel in PANELS for t in panel["targets"])]]
# Prometheus adds `instance` and `job` when it scrapes, and a cluster adds `service`.
ADDED_LABELS = {"instance", "job", "service"}


def test_every_query_uses_names_and_labels_that_a_server_exports(served):
    with Client(served.address) as client:
        client.generate("Hello", "A1", predictor="both", max_tokens=4)
    page = httpx2.get(f"http://{served.ready['http']}/metrics", trust_env=False).text
    families = text_string_to_metric_families(page)
    exported = {s.name: set(s.labels) for family in families for s in family.samples}
    for query in QUERIES:
        names = re.findall(r"\b(?:onlevel:|process_)\w+", query)
        assert names or query.startswith("up{")
        assert set(names) <= exported.keys(), query
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
        used = {*grouped, *re.findall(r'(\w+)[=!][=~]?"', query)}
        assert used <= ADDED_LABELS.union(*(exported[name] for name in names)), query


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_prometheus_accepts_the_rules_and_the_dashboards_queries(tmp_path):
    rules = [{"record": "query", "expr": q.replace("$__rate_interval", "1m")} for q in QUERIES]
    queries = tmp_path / "queries.yml"
    queries.write_text(yaml.safe_dump({"groups": [{"name": "all", "rules": rules}]}))
    command = ["promtool", "check", "rules", "--lint=none", FOLDER / "alerts.yml", queries]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
