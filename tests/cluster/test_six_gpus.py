"""A Ray cluster that declares six GPUs, and is there before onlevel comes and after it goes."""

import json
import signal
import subprocess
import sys

import pytest
import torch

from cluster.clusters import PATIENCE_S, Operator
from onlevel import Client
from processes import ONLEVEL

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    resources = json.dumps({"GPU": 6, "CPU": 16})
    operator = Operator(tmp_path_factory.mktemp("home"), RAY_OVERRIDE_RESOURCES=resources)
    try:
        code = "from onlevel_cluster import local; local.start_head()"
        operator.run(code, program=(sys.executable, "-c"))
        yield operator
    finally:
        operator.run("stop")


@pytest.mark.parametrize(
    ("profile", "llm_gpus", "predictors"), [("six-gpu", 4, 2), ("six-gpu-pipeline", 5, 1)]
)
@pytest.mark.parametrize("local", [False, True])
def test_each_gpu_goes_to_one_rank_or_predictor(operator, profile, llm_gpus, predictors, local):
    placed = json.loads(operator.call("print_placement", profile, local).splitlines()[-1])
    print(profile, placed)
    assert list(map(len, placed["llm"])) == [llm_gpus]
    assert list(map(len, placed["predictor"])) == [1] * predictors
    assert placed["orchestrator"] == [[], []]
    gpus = [gpu for replica in placed["llm"] + placed["predictor"] for gpu in replica]
    assert sorted(gpus) == list("012345")


@pytest.fixture
def existing(operator):
    """An operator who knows only the cluster's address and token, and the flag that names it."""
    folder = operator.home / ".onlevel/cluster"
    guest = Operator(
        operator.home,
        ONLEVEL_CLUSTER_FOLDER=str(operator.home / "elsewhere"),
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN_PATH=str(folder / "token"),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    )
    return guest, ["--ray-address", json.loads((folder / "head.json").read_text())["address"]]


def test_in_the_foreground_on_an_existing_cluster_until_sigterm(existing, tiny_model):
    guest, there = existing
    command = [ONLEVEL, "cluster", "start", "--foreground", "--model", tiny_model, *there]
    with subprocess.Popen(command, env=guest.environment, stdout=subprocess.PIPE) as process:
        try:
            assert b"gRPC at" in process.stdout.readline()
            with Client(timeout=PATIENCE_S) as client:
                assert client.generate("Hi", "A1", max_tokens=5).completion_tokens == 5
            assert "llm: 1 running" in guest.run("show", *there)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
    assert "not deployed" in guest.attempt("show", *there).stderr


def test_a_service_that_cannot_load_names_the_cause_and_leaves_nothing(existing, tiny_model):
    guest, there = existing
    guest.environment |= {
        "ONLEVEL_PREDICTOR__DEFAULT": "modernbert",
        "ONLEVEL_PREDICTOR__ENGLISH__PATH": str(guest.home),
        "ONLEVEL_PREDICTOR__JAPANESE__PATH": str(guest.home),
    }
    result = guest.attempt("start", "--model", tiny_model, *there)
    assert "the predictor can't start" in result.stderr
    assert str(guest.home) in result.stderr
    assert "not deployed" in guest.attempt("show", *there).stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine's GPU works")
@pytest.mark.parametrize("service", ["llm", "predictor"])
def test_a_replica_that_cannot_use_its_gpu_fails(existing, tiny_model, service):
    guest, there = existing
    (guest.home / "gpu.toml").write_text(f"replicas.{service}.gpus = 1")
    result = guest.attempt("start", "gpu.toml", "--model", tiny_model, *there)
    assert f"the {service} can't start" in result.stderr
    assert "which torch can't use" in result.stderr
