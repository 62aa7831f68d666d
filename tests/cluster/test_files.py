"""Profiles, manifests and what is refused before Ray starts."""

import socket
import tomllib
from math import ceil
from pathlib import Path

import pytest
import ray
import yaml
from packaging.requirements import Requirement
from ray.serve.schema import ServeDeploySchema

from cluster.clusters import Operator
from llm.qwen72b import save_config
from onlevel.errors import InvalidArgument
from onlevel_cluster import app, store
from onlevel_cluster.profile import load_profile
from onlevel_cluster.release import APPS
from onlevel_llm.engines.layout import check_layout

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["six-gpu", "six-gpu-pipeline"])
def test_qwen_fits_the_six_gpu_profiles(name, tmp_path):
    profile = load_profile(name, llm={"gpu_memory_gib": 47.5})
    check_layout(save_config(tmp_path), profile.settings.llm)
    assert ceil(sum(r.min * profile.reserved(s)["GPU"] for s, r in profile.replicas.items())) == 6


@pytest.mark.parametrize("name", ["single-gpu", "six-gpu", "six-gpu-pipeline"])
def test_the_gpu_profiles_run_modernbert_on_a_gpu(name):
    profile = load_profile(name)
    assert profile.settings.predictor.default in ("modernbert", "both")
    assert profile.replicas["predictor"].gpus


def test_flags_and_the_environment_override_a_profile_setting_by_setting(monkeypatch):
    monkeypatch.setenv("ONLEVEL_LLM__MAX_STREAMS", "5")
    monkeypatch.setenv("ONLEVEL_LLM__MAX_CONTEXT_TOKENS", "999")
    llm = load_profile("SIX-GPU", llm={"model": "mine"}).settings.llm
    assert (llm.model, llm.max_streams, llm.max_context_tokens) == ("mine", 5, 999)
    assert llm.tensor_parallel == 4


def test_a_profile_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "p.toml").write_bytes(b"\xef\xbb\xbf[replicas.llm]\r\n\r\nmax = 2\r\n")
    assert load_profile(str(tmp_path / "p.toml")).replicas["llm"].max == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[replicas.llm]\nmin = 3", r"min \(3\) is more than max"),
        ("[replicas.llm]\ngpu = 1", "replicas.llm.gpu"),
        ("[replicas.predictors]\nmax = 3", "replicas.predictors"),
        ("replicas = 3", "replicas"),
        ("[llm]\ntensor_paralel = 4", "llm.tensor_paralel"),
        ("port = 0", "neither can be 0"),
        ("llm_address = '127.0.0.1:1'", "finds its own"),
        ("[llm", "not valid TOML"),
    ],
)
def test_a_wrong_profile_names_the_cause(tmp_path, content, cause):
    (tmp_path / "p.toml").write_text(content)
    with pytest.raises(InvalidArgument, match=cause):
        load_profile(str(tmp_path / "p.toml"))


def test_the_command_refuses_what_cannot_work_before_ray_starts(tmp_path):
    operator = Operator(tmp_path, ONLEVEL_LLM__TENSOR_PARALLEL="5")
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        for arguments, cause in [
            (["start", "seven-gpu"], "one of cpu, single-gpu"),
            (["start", "--host", "0.0.0.0"], "needs ONLEVEL_API_KEY"),
            (["start", "--port", taken.getsockname()[1]], "is it in use?"),
            (["start", "six-gpu", "--model", save_config(tmp_path)], "tensor_parallel=4"),
            (["scale", "llm", "3-1"], "a range like 1-3"),
        ]:
            result = operator.attempt(*arguments)
            assert result.returncode
            assert cause in result.stderr
            assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / ".onlevel").exists()


def manifests():
    documents = yaml.safe_load_all((ROOT / "deploy/rayservice.yaml").read_text())
    return {document["kind"]: document["spec"] for document in documents}


def test_the_rayservice_builds(monkeypatch):
    stored = {}
    monkeypatch.setattr(store, "save", stored.__setitem__)
    monkeypatch.setattr(store, "load", stored.__getitem__)
    spec = manifests()["RayService"]
    assert spec["rayClusterConfig"]["rayVersion"].split(".")[:2] == ray.__version__.split(".")[:2]
    config = ServeDeploySchema.model_validate(yaml.safe_load(spec["serveConfigV2"]))
    for application in config.applications:
        arguments = app.Arguments(**application.args)
        assert application.import_path == "onlevel_cluster.app:build"
        assert application.name == APPS[arguments.service]
        assert app.build(arguments)._bound_deployment.name == arguments.service


def test_other_pods_reach_only_ports_that_take_a_key():
    specs = manifests()
    cluster, policy = specs["RayService"]["rayClusterConfig"], specs["NetworkPolicy"]
    for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]:
        labels = group["template"]["metadata"]["labels"]
        assert policy["podSelector"]["matchLabels"].items() <= labels.items()
    own = [{"podSelector": policy["podSelector"]}]
    others = [rule for rule in policy["ingress"] if rule.get("from") != own]
    assert {port["port"] for rule in others for port in rule["ports"]} == {50051, 8000, 8265}
    assert {port["port"] for port in specs["Service"]["ports"]} == {50051, 8000}


def test_the_image_pins_every_dependency_within_its_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = (ROOT / "deploy/requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    needed = (
        project["dependencies"] + extras["cluster"] + extras["vllm"] + extras["full-dictionary"]
    )
    for requirement in map(Requirement, needed):
        assert pins[requirement.name.lower()] in requirement.specifier
