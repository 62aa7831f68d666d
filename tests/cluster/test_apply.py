"""`onlevel cluster apply` under load, on one cluster. The tests run in order."""

import asyncio
import shutil
import signal
import subprocess

import pytest
import torch
import trustme
from transformers import AutoModelForCausalLM

from cluster.replies import embedded, unretried_load
from cluster.secured import KEY, PROFILE, Cluster
from onlevel_bench.gpu.random_models import save_modernbert
from processes import ONLEVEL

pytestmark = pytest.mark.long

# As in the six-GPU profile, the two predictors hold all of the resource that they reserve.
FULL = PROFILE.replace("predictor = { min = 2,", "predictor = { cpus = 1, min = 2,").replace(
    "llm = { min = 2, max = 2 }", ""
)


def with_checkpoint(path, profile=FULL):
    return profile.replace("predictor = { dtype", f'predictor = {{ english.path = "{path}", dtype')


@pytest.fixture(scope="module")
def cluster(tiny_model, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("home"), "both", RAY_OVERRIDE_RESOURCES='{"CPU": 2}')
    cluster.edit(profile=FULL)
    try:
        cluster.run("start", "profile.toml", "--model", tiny_model)
        yield cluster
    finally:
        cluster.run("stop")


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    small = {"hidden_size": 48, "intermediate_size": 48, "num_hidden_layers": 1}
    return save_modernbert(tmp_path_factory.mktemp("checkpoint"), **small)


@pytest.fixture(scope="module")
async def first(tiny_model):
    return await embedded(tiny_model)


@pytest.fixture(scope="module")
async def second(tiny_model, checkpoint):
    return await embedded(tiny_model, english={"path": checkpoint})


def kept(before, after):
    assert {s: len(each) for s, each in after.items()} == {s: len(b) for s, b in before.items()}
    return {service: len(after[service].keys() & before[service].keys()) for service in after}


def test_what_cannot_be_applied_is_refused_and_what_has_not_changed_stays(cluster):
    before = cluster.replicas()
    assert "changed: nothing" in cluster.run("apply")
    cluster.edit("port = 50052", profile=FULL)
    assert "callers depend on port" in cluster.attempt("apply").stderr
    cluster.edit(profile=FULL.replace("cpus = 1, min = 2", "cpus = 2, min = 1"))
    assert "needs 1 more CPUs" in cluster.attempt("apply").stderr
    cluster.edit("max_replies = 9", profile=FULL)
    assert "replicas to replace: orchestrator\n" in cluster.run("apply", "--dry-run")
    assert cluster.replicas() == before


async def test_a_checkpoint_that_does_not_load_leaves_the_old_replicas_serving(cluster, first):
    before = cluster.replicas()
    cluster.edit(profile=with_checkpoint(cluster.home / "mistyped"))
    async with unretried_load(cluster, first) as finished:
        result = await asyncio.to_thread(cluster.attempt, "apply")
        await cluster.wait_for("predictor", 2)
    assert result.returncode
    assert "the predictor can't start" in result.stderr
    assert "mistyped" in result.stderr
    # One predictor gave up its place for the attempt, and has been started again.
    assert kept(before, cluster.replicas()) == {"llm": 1, "predictor": 1, "orchestrator": 2}
    print(f"{len(finished)} replies during a failed `apply`, none failed or changed")


@pytest.mark.parametrize("file", ["server.pem", "authority.pem"])
async def test_tls_files_that_would_cut_the_replicas_off_are_refused(cluster, first, file):
    stranger, before = trustme.CA(), cluster.replicas()
    pair = stranger.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    (pair if file == "server.pem" else stranger.cert_pem).write_to_path(cluster.home / "other.pem")
    cluster.edit(profile=FULL.replace(file, "other.pem"))
    async with unretried_load(cluster, first) as finished:
        result = await asyncio.to_thread(cluster.attempt, "apply")
    assert "that tls_trust covers its certificate" in result.stderr
    assert cluster.replicas() == before
    print(f"{len(finished)} replies during a refused {file}, none failed or changed")


async def test_an_interrupted_change_is_undone_and_excludes_others(cluster, first):
    cluster.edit(profile=FULL.replace(KEY, "a-new-key").replace("drain_s = 300", "drain_s = 299"))
    command, options = [ONLEVEL, "cluster", "apply"], {"env": cluster.environment, "text": True}
    # It runs in another folder than `start` did, and still finds the profile and its files.
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as process:  # noqa: ASYNC220
        assert any("1 of 2 new" in line for line in process.stderr)
        process.send_signal(signal.SIGSTOP)
        assert "another `onlevel cluster` command" in cluster.attempt("scale", "llm", 2).stderr
        process.send_signal(signal.SIGCONT)
        process.send_signal(signal.SIGINT)
        assert "Going back" in process.stderr.read()
    async with unretried_load(cluster, first):
        await cluster.wait_for("orchestrator", 2)
    assert "changed: api_key, drain_s" in cluster.run("apply", "--dry-run")


async def test_a_new_checkpoint_never_mixes_with_the_old(cluster, checkpoint, first, second):
    assert first != second
    before = cluster.replicas()
    cluster.edit(profile=with_checkpoint(checkpoint))
    async with unretried_load(cluster, first, second) as finished:
        await asyncio.to_thread(cluster.run, "apply")
    assert kept(before, cluster.replicas()) == {"llm": 1, "predictor": 0, "orchestrator": 0}
    async with unretried_load(cluster, second):
        await asyncio.sleep(1)
    print(f"{len(finished)} replies during a new checkpoint, each wholly old or wholly new")


async def test_a_new_llm_never_mixes_with_the_old(cluster, checkpoint, second, tiny_model):
    other = shutil.copytree(tiny_model, cluster.home / "other-model")
    model = AutoModelForCausalLM.from_pretrained(tiny_model)
    torch.nn.init.normal_(model.model.layers[0].mlp.down_proj.weight, std=0.2)
    model.save_pretrained(other)
    third, before = await embedded(str(other), english={"path": checkpoint}), cluster.replicas()
    assert third != second
    async with unretried_load(cluster, second, third) as finished:
        await asyncio.to_thread(cluster.run, "apply", "--model", other)
    assert kept(before, cluster.replicas()) == {"llm": 0, "predictor": 2, "orchestrator": 0}
    async with unretried_load(cluster, third):
        await asyncio.sleep(1)
    assert "changed: nothing" in cluster.run("apply", "--dry-run")
    print(f"{len(finished)} replies during a new LLM, each wholly old or wholly new")
