import json
import os
import shutil

import pytest
from typer.testing import CliRunner

from onlevel.errors import InvalidArgument
from onlevel_cli.main import app
from onlevel_eval.facts import is_right
from onlevel_meter.levels import Language

SOUP = {"system": "It has peanuts.", "text": "Is the broth safe?", "answer": [["peanut"]]}


@pytest.fixture
def questions(tmp_path):
    (path := tmp_path / "soup.jsonl").write_text(json.dumps(SOUP) + "\n")
    return path


@pytest.fixture
def two_arms(endpoint):
    """Options for two arms: the first replies with the right answer, and the second without it."""

    def answer(request):
        if "Some words they know" in request["messages"][0]["content"]:
            return "There is no food in it. Do you like it?"
        return "The broth contains peanuts. It contains celery."

    endpoint.answer = answer
    return ["--arm", f"baseline,{endpoint.spec}", "--arm", f"detailed,{endpoint.spec}"]


def row(groups, table, name):
    return list(groups["A1"][table][name].values())


@pytest.mark.parametrize(
    ("text", "answer", "language", "right"),
    [
        ("Its Roots do.", [["root"]], "en", True),
        ("They uproot it.", [["root"]], "en", False),
        ("Peanuts.", [["peanut"], ["shrimp", "prawn"]], "en", False),
        ("Prawns and peanuts.", [["peanut"], ["shrimp", "prawn"]], "en", True),
        ("It is 3x5.", [["3.5"]], "en", False),
        ("ミツバチです。", [["ハチ", "バチ"]], "ja", True),
    ],
)
def test_a_right_reply_has_a_spelling_from_each_list(text, answer, language, right):
    assert is_right(text, answer, Language(language)) == right


def test_avoidable_words_are_distinct_and_neither_the_answer_nor_the_learners(
    evaluate, questions, two_arms
):
    groups = evaluate("facts", questions, *two_arms)
    assert row(groups, "Replies", "right answers") == ["1 of 1", "0 of 1"]
    avoidable = row(groups, "Measures", "avoidable hard words a reply")
    assert [value for value, *_ in avoidable] == [len(["contain", "celery"]), 0]


def test_entailment_compares_each_statement_with_the_first_arms_reply(
    evaluate, questions, two_arms
):
    groups = evaluate(
        "selfchat", "--level", "A1", "--openers", questions, "--perplexity", "none", *two_arms
    )
    assert [value for value, *_ in row(groups, "Measures", "statements entailed")] == [1, 0]


def test_a_blind_sheet_hides_the_arms_and_rescore_imports_its_labels(
    evaluate, questions, two_arms, tmp_path
):
    evaluate("facts", questions, *two_arms)
    sheet = tmp_path / "sheet.jsonl"
    command = ["eval", "blind", str(tmp_path / "run"), "--out", str(sheet)]
    CliRunner().invoke(app, command, catch_exceptions=False)
    assert "baseline" not in sheet.read_text()
    with pytest.raises(InvalidArgument, match="labelled in every arm"):
        evaluate("rescore", "--labels", sheet)

    rows = map(json.loads, sheet.read_text().splitlines())
    read = [r | {"false": "no food" in r["reply"], "dodge": False, "broken": False} for r in rows]
    sheet.write_text("\n".join(map(json.dumps, read)))
    with pytest.raises(InvalidArgument, match="exists"):
        CliRunner().invoke(app, command, catch_exceptions=False)
    groups = evaluate("rescore", "--labels", sheet)
    assert row(groups, "Replies", "read as false") == ["0 of 1", "1 of 1"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"text": "Why?"}', "line 1: answer"),
        ('\n{"text": "Why?", "answer": [[""]]}', "line 2: answer"),
        ('{"text": "何ですか。", "answer": [["猫"]]}', "in Japanese"),
        ("\n", "no questions"),
    ],
)
def test_an_invalid_questions_file_is_rejected_with_the_cause(evaluate, questions, content, cause):
    questions.write_text(content)
    with pytest.raises(InvalidArgument, match=cause):
        evaluate("facts", questions, "--level", "A1")


def test_new_weights_or_new_code_invalidate_the_cache(
    evaluate, questions, tiny_model, tmp_path, monkeypatch
):
    model = shutil.copytree(tiny_model, tmp_path / "model")

    def replies_made():
        evaluate("facts", questions, "--model", model, "--arm", "baseline", "--max-tokens", 2)
        return len((tmp_path / "run" / "cache.jsonl").read_text().splitlines())

    assert [replies_made(), replies_made()] == [1, 1]
    os.utime(model / "model.safetensors")
    assert replies_made() == 2
    monkeypatch.setattr("onlevel_host.assembly.code_fingerprint", lambda: "another release")
    assert replies_made() == 3
