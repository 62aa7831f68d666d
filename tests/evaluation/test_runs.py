import re

import pytest
from bs4 import BeautifulSoup

from onlevel.errors import FailedPrecondition, InvalidArgument, Unavailable
from onlevel_eval.scripts import MATERIAL
from onlevel_eval.store import Run


def hosted(endpoint, *methods, dialogues=2):
    arms = [word for method in methods for word in ("--arm", f"{method},{endpoint.spec}")]
    size = ["--level", "A1", "--dialogues", dialogues, "--rounds", 2, "--perplexity", "none"]
    return ["selfchat", "--student", endpoint.spec, *arms, *size]


def test_a_local_run_sweeps_lambda_and_zero_is_the_baseline(evaluate, tiny_model, tmp_path):
    groups = evaluate(
        *("selfchat", "--model", tiny_model, "--level", "A1", "--dialogues", 2, "--rounds", 2),
        *("--max-tokens", 8, "--student", "max_tokens=4", "--concurrency", 1),
        *("--arm", "baseline", "--arm", "fudge,preset=tokenwise,predictor=lexicon,lambda=0/0.9"),
    )
    ratios = groups["A1"]["As a multiple of baseline"]
    assert ratios["perplexity"]["fudge,preset=tokenwise,predictor=lexicon,lambda=0"] == [1, 1, 1]
    assert ratios["TMR, meter"]["fudge,preset=tokenwise,predictor=lexicon,lambda=0.9"][0] < 1
    assert list(groups["A1"]["Miss rate by round"]) == ["round 1", "round 2", "last less first"]
    assert "<svg" in (tmp_path / "run" / "plot.svg").read_text()
    assert evaluate("rescore") == groups


def test_a_server_can_be_the_tutor(evaluate, endpoint, tiny_server):
    arm = f"fudge,server={tiny_server.address}"
    groups = evaluate(*hosted(endpoint), "--arm", arm, "--max-tokens", 3)
    assert groups["A1"]["Replies"]["truncated"][arm] == "4 of 4"


def test_an_interrupted_run_resumes_without_repeating_requests(evaluate, endpoint, tmp_path):
    endpoint.answer = lambda _: "I like cats." if len(endpoint.requests) <= 3 else None
    with pytest.raises(Unavailable):
        evaluate(*hosted(endpoint, "baseline"), "--concurrency", 1)
    with (tmp_path / "run" / "cache.jsonl").open("a") as cache:
        cache.write('{"format_version": 1, "key": "cut sh')
    endpoint.requests.clear()
    endpoint.answer = lambda _: "I like cats."
    evaluate(*hosted(endpoint, "baseline"))
    assert len(endpoint.requests) == 8 - 3
    evaluate(*hosted(endpoint, "baseline"))
    assert len(endpoint.requests) == 8 - 3
    evaluate(*hosted(endpoint, "baseline"), "--seed", 1)
    assert len(endpoint.requests) == 8 - 3 + 8


def test_hosted_overgenerate_keeps_the_easiest_of_five(evaluate, endpoint, tmp_path):
    endpoint.answer = lambda r: "Ubiquitous paradigms." if r["seed"] % 5 else "I like big cats."
    evaluate(*hosted(endpoint, "overgenerate"))
    assert {turn.text for turn in Run.load(tmp_path / "run").turns} == {"I like big cats."}


def test_only_a_key_named_for_the_endpoint_is_sent(evaluate, endpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-host")
    monkeypatch.setenv("TUTOR_KEY", "for-this-host")
    evaluate(*hosted(endpoint, "baseline,key=TUTOR_KEY"))
    sent = {request["authorization"] for request in endpoint.requests}
    assert sent == {"Bearer none", "Bearer for-this-host"}
    assert not any("for-this-host" in path.read_text() for path in (tmp_path / "run").iterdir())


def test_the_report_is_self_contained_and_escapes_html_in_replies(evaluate, endpoint, tmp_path):
    def answer(request):
        is_student = "Play a learner" in request["messages"][0]["content"]
        return "I like volcanoes." if is_student else "<img src=x> A volcano is ubiquitous."

    endpoint.answer = answer
    evaluate(*hosted(endpoint, "baseline"))
    page = BeautifulSoup((tmp_path / "run" / "report.html").read_text(), "html.parser")
    assert not page.select("script, link, [src]")
    assert {mark.text for mark in page.select("article mark")} >= {"ubiquitous"}
    assert "volcano" not in {mark.text for mark in page.select("mark")}


def test_japanese_has_the_papers_measures(evaluate, endpoint, tmp_path):
    (lists := tmp_path / "lists").mkdir()
    (lists / "n5.txt").write_text("猫\n")
    (lists / "n1.txt").write_text("獰猛\n")
    (openers := tmp_path / "openers.txt").write_text("こんにちは。\n")
    endpoint.answer = lambda _: "猫は獰猛な動物です。"
    groups = evaluate(
        *("selfchat", "--level", "n5", "--openers", openers, "--lists", lists),
        *("--arm", f"baseline,{endpoint.spec}", "--perplexity", "none"),
    )
    values = {
        name: next(iter(cells.values()))[0] for name, cells in groups["N5"]["Measures"].items()
    }
    assert values["miss rate"] == pytest.approx(2 / 6)
    assert values["TMR, paper"] == pytest.approx(1 / 6)
    assert 0 < values["JReadability"] < 10


def test_a_judge_must_pass_the_preflight_and_a_failure_leaves_a_row_unscored(evaluate, endpoint):
    arm = f"baseline,{endpoint.spec}"
    evaluate("adherence", "--arm", arm, "--level", "A1", "--limit", 3)
    endpoint.answer = lambda _: "Yes"
    with pytest.raises(FailedPrecondition, match="preflight"):
        evaluate("rescore", "--judge", f"{endpoint.spec}-that-agrees")

    def judge(request):
        asked = request["messages"][0]["content"]
        wrong = [repr(bad) for _, _, bad in MATERIAL["preflight"]["en"]] + ["on the bus"]
        return (
            "Hmm." if "I am agree" in asked else "No." if any(w in asked for w in wrong) else "Yes"
        )

    endpoint.answer = judge
    groups = evaluate("rescore", "--judge", endpoint.spec)
    counts = {name: cells[arm] for name, cells in groups["A1"]["Replies"].items()}
    assert counts["adherent"] == "6 of 6"
    assert counts["relevant and adherent"] == "2 of 4"
    assert counts["unscored"] == "2 of 6"
    assert groups["A1, informed"]["Replies"]["adherent"][arm] == "3 of 3"


def test_a_sentence_encoder_judges_the_topic(evaluate, endpoint):
    endpoint.answer = lambda _: "You tell a person something. You say words. So: he told me."
    judge = "sentence-transformers/all-MiniLM-L6-v2"
    arm = f"baseline,{endpoint.spec}"
    groups = evaluate("adherence", "--arm", arm, "--level", "A1", "--limit", 2, "--judge", judge)
    assert groups["A1"]["Replies"]["relevant"][arm] == "2 of 4"


@pytest.mark.parametrize(
    ("arm", "cause"),
    [
        ("fudge,lamda=0.5", "lamda"),
        ("fudge,lambda=0.5/2", "fusion_lambda"),
        ("fudgy", "method"),
        ("baseline,seed=1", "seed"),
        ("fudge,endpoint=http://127.0.0.1:1,model=m", "logits"),
        ("baseline,endpoint=http://127.0.0.1:1", "model=NAME"),
    ],
)
def test_a_bad_arm_is_refused_before_any_work(evaluate, tmp_path, arm, cause):
    with pytest.raises(InvalidArgument, match=cause):
        evaluate("selfchat", "--arm", arm)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("content", ['{"format_version": 2}\n', "my notes", "[1]\n"])
def test_unrecognised_run_files_are_rejected_and_left_unchanged(evaluate, tmp_path, content):
    (folder := tmp_path / "run").mkdir()
    for name, command in [("run.jsonl", "rescore"), ("cache.jsonl", "selfchat")]:
        (folder / name).write_text(content)
        with pytest.raises(InvalidArgument, match=re.escape(name)):
            evaluate(command)
        assert (folder / name).read_text() == content
