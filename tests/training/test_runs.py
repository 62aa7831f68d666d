import random

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel, AutoTokenizer, Trainer, pipeline
from typer.testing import CliRunner

from onlevel.errors import InvalidArgument
from onlevel_cli.main import app
from onlevel_meter.meter import Meter
from onlevel_training import drills, small
from onlevel_training.recipe import TrainingRecipe
from onlevel_training.run import train

METER = Meter()
EASY = ["we", "like", "the", "big", "cat", "and", "a", "good", "book"]
HARD = ["ambiguous", "meticulous"]


@pytest.fixture(scope="module", autouse=True)
def few_words():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(small, "VOCABULARY_SIZE", 500)
        patch.setattr(drills, "_FREQUENT_WORDS", 300)
        yield


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), random.Random(0)
    texts = [" ".join(rng.choices(EASY + HARD, k=4)) + "." for _ in range(400)]
    rows = [f"{text},{'C1' if 'ous' in text else 'A1'}" for text in texts]
    (folder / "plain.txt").write_text("\n".join(texts))
    (folder / "levels.csv").write_text("\n".join(["text,level", *rows]))
    return folder


def recipe(data, **options):
    usual = {"language": "en", "base": "small", "held_out": 40, "seed": 0, "batch_size": 32}
    return TrainingRecipe.with_defaults(**usual | {"texts": [data / "plain.txt"]} | options)


@pytest.fixture(scope="module")
def trained(data):
    figures = train(recipe(data), data / "model", METER)
    return data / "model", figures


def test_a_small_model_learns_and_is_a_standard_folder(trained):
    folder, figures = trained
    assert figures["Whole sentences"]["balanced accuracy"][0] > 0.9
    classify = pipeline("text-classification", str(folder))
    assert classify("we like the cat.[SEP]")[0]["label"] == "A1"
    assert classify("we like ambiguous cat.[SEP]")[0]["label"] != "A1"
    card = (folder / "README.md").read_text()
    assert "`plain.txt`: labelled by onlevel's level meter" in card
    assert str(folder.parent) not in card
    assert not (folder / "unfinished").exists()


def test_a_finished_folder_is_never_overwritten(data, trained):
    with pytest.raises(InvalidArgument, match="not empty"):
        train(recipe(data), trained[0], METER)


def test_an_interrupted_run_resumes_to_the_same_weights(data, trained, tmp_path, monkeypatch):
    step, steps = Trainer.training_step, []

    def interrupted_once(self, *arguments):
        steps.append(self.state.global_step)
        if len(steps) == 30:
            raise KeyboardInterrupt
        return step(self, *arguments)

    monkeypatch.setattr(Trainer, "training_step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train(recipe(data), tmp_path, METER)
    (tmp_path / "unfinished" / "checkpoint-999").mkdir()
    with pytest.raises(InvalidArgument, match="other options or data"):
        train(recipe(data, seed=1), tmp_path, METER)
    train(recipe(data), tmp_path, METER)
    assert steps[30] > 20
    weights = [load_file(folder / "model.safetensors") for folder in (tmp_path, trained[0])]
    torch.testing.assert_close(*weights)


def test_distillation_moves_the_student_towards_the_teacher(data, trained, tmp_path):
    """Every label is A1, so the student can learn that a word is hard only from the teacher."""
    lines = (data / "plain.txt").read_text().split("\n")
    (tmp_path / "a1.csv").write_text("\n".join(f"{line},A1" for line in lines))
    options = {"texts": [], "labelled": [tmp_path / "a1.csv"], "label": "sentence"}
    train(recipe(data, teacher=str(trained[0]), **options), tmp_path / "student", METER)
    classify = pipeline("text-classification", str(tmp_path / "student"))
    assert classify("we like the cat.[SEP]")[0]["score"] > 0.8
    assert classify("we like ambiguous cat.[SEP]")[0]["score"] < 0.7


@pytest.mark.parametrize(("kind", "label"), [("bert", "sentence"), ("modernbert", "rest")])
def test_the_command_fine_tunes_any_encoder(data, trained, tmp_path, kind, label):
    tokenizer = AutoTokenizer.from_pretrained(trained[0])
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    # With the default initializer range, an untrained BERT's [CLS] barely depends on the text.
    sizes["initializer_range"] = 0.2
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), num_hidden_layers=1, pad_token_id=0, **sizes
    )
    AutoModel.from_config(config).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    result = CliRunner().invoke(
        app,
        f"train --language EN --labelled {data}/levels.csv --base {tmp_path}/base --label {label} "
        f"--epochs 3 --batch-size 32 --learning-rate 0.005 -o {tmp_path}/tuned",
        catch_exceptions=False,
    )
    assert result.exit_code == 0
    classify = pipeline("text-classification", str(tmp_path / "tuned"))
    assert classify("we like the ambiguous.[SEP]")[0]["label"] == "C1"
    assert classify("we like the cat.[SEP]")[0]["label"] == "A1"
