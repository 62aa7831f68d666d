"""Which services a change touches, without a cluster."""

import pytest

from onlevel.errors import FailedPrecondition
from onlevel_cluster.release import ORCHESTRATORS_ONLY, Source
from onlevel_settings import Settings

BOTH = ["llm", "predictor"]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content=""):
        (tmp_path / "p.toml").write_text(content)
        return Source("p.toml", {"llm": {}}).read()

    return read


@pytest.mark.parametrize(
    ("change", "replaced", "reloaded"),
    [
        ("", [], []),
        ("replicas.llm.max = 3", [], []),
        ("api_key = 'k'", ["orchestrator"], []),
        ("api_keys.app.key = 'k'", ["orchestrator"], []),
        ("otlp_traces_endpoint = 'http://127.0.0.1:4318'", ["orchestrator"], BOTH),
        ("tutor_prompts.en = 'Be brief.'", ["orchestrator"], []),
        ("replicas.orchestrator.resources = {}", ["orchestrator"], []),
        ("drain_s = 5", ["orchestrator"], BOTH),
        ("predictor.english.path = 'a/b'", ["predictor", "orchestrator"], []),
        ("level_lists = '.'", ["predictor", "orchestrator"], []),
        ("replicas.predictor.gpus = 1", ["predictor", "orchestrator"], []),
        ("llm.vllm.seed = 1\ndrain_s = 5", ["llm", "orchestrator"], ["predictor"]),
    ],
)
def test_a_change_touches_only_the_services_that_use_it(read, change, replaced, reloaded):
    old = read()
    new = read(change).succeeding(old)
    assert (new.replaces(old), new.reloads(old)) == (replaced, reloaded)


def test_the_settings_kept_from_other_services_exist():
    assert Settings.model_fields.keys() >= ORCHESTRATORS_ONLY


def test_a_key_is_compared_by_its_value(read):
    assert read("api_key = 'a'").changes_from(read("api_key = 'b'")) == ["api_key"]
    assert read("api_key = 'a'").changes_from(read("api_key = 'a'")) == []


def test_a_checkpoint_trained_again_in_its_folder_is_a_change(read, tmp_path):
    (tmp_path / "mine").mkdir()
    old = read("predictor.english.path = 'mine'")
    (tmp_path / "mine/model.safetensors").write_text("new")
    assert read("predictor.english.path = 'mine'").changes_from(old) == ["predictor.english.path"]


def test_a_forgotten_variable_does_not_remove_the_key(read, monkeypatch):
    monkeypatch.setenv("ONLEVEL_API_KEY", "k")
    old = read()
    monkeypatch.delenv("ONLEVEL_API_KEY")
    with pytest.raises(FailedPrecondition, match="ONLEVEL_API_KEY"):
        old.source.again(None, None, None, allow_unset=False)
    new = old.source.again(None, None, None, allow_unset=True).read()
    assert new.changes_from(old) == ["api_key"]
