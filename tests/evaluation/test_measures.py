import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM, AutoTokenizer

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message
from onlevel_eval.adherence import DEFAULT_THRESHOLDS, LevelProfile, grade, read_thresholds
from onlevel_eval.calibration import Calibration, fit_limits
from onlevel_eval.likelihood import Likelihood
from onlevel_eval.lists import Lists
from onlevel_eval.measures import Measured, add_control_error, count_words
from onlevel_eval.scripts import read_texts, topic_scripts
from onlevel_eval.store import Turn
from onlevel_eval.summary import Group
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter

METER = Meter()
PUBLISHED = read_thresholds(DEFAULT_THRESHOLDS)
IN_BANDS = {"mean_sent_len": 12, "clause_per_sent": 1.5, "mean_word_len": 4.2}
EASY = LevelProfile(3, 100, 0, 0, 0.5, 0.0, 0, IN_BANDS)


def turn(text="", said="Hi.", arm="baseline", fusion_lambda=0, dialogue=0, level="A1"):
    return Turn(
        arm=f"{arm},lambda={fusion_lambda}" if fusion_lambda else arm,
        family=arm,
        fusion_lambda=fusion_lambda,
        model="",
        dialogue=str(dialogue),
        level=level,
        condition="",
        round=1,
        context=[{"role": "user", "content": said}],
        text=text,
        finish_reason="stop",
    )


def hard(lists, text):
    return [text[word.start : word.end] for word in lists.words(text) if word.rank > 0]


def test_english_word_levels_come_only_from_the_lists(tmp_path):
    rows = (
        "My list\n\nHeadword;CEFR\ncolor/colour;a1\ngo;A1\ndo;A1\nice cream;A1\nubiquity;A1\nbig;B2"
    )
    (path := tmp_path / "words.csv").write_text(rows, "utf-8-sig")
    lists = Lists(path, Language.ENGLISH, METER)
    text = "Colours went, don't go! 12 ice creams, ubiquity; bigger cream cat London."
    assert hard(lists, text) == ["bigger", "cream", "cat", "London"]
    with pytest.raises(InvalidArgument, match="Japanese"):
        Lists(path, Language.JAPANESE, METER)


def test_japanese_spelling_variants_match_and_particles_count_as_known(tmp_path):
    (tmp_path / "n5.txt").write_text("わかる\n食べる\n")
    lists = Lists(tmp_path, Language.JAPANESE, METER)
    assert hard(lists, "猫は食べましたが、分かりません。hello") == ["猫", "hello"]


def test_own_words_repeats_and_echoes_are_counted():
    turns = [turn("Volcanoes are ubiquitous here.", "A volcano? They are ubiquitous here.")] * 2
    first, second = count_words(turns, Lists(None, Language.ENGLISH, METER), METER)
    assert first.measures["miss rate"] == (0, 4)
    assert first.measures["miss rate, own words too"] == (2, 4)
    assert first.measures["echo"] == (1, 2)
    assert (first.measures["div@3"], second.measures["div@3"]) == ((2, 2), (0, 2))


def test_cached_likelihood_is_the_models_own_loss(tiny_model):
    likelihood = Likelihood(tiny_model, "--perplexity")
    model = AutoModelForCausalLM.from_pretrained(tiny_model)
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    for said, reply in [("Hi", "A cat sat."), ("Hi", "A dog ran off."), ("Why so?", "No")]:
        chat = [{"role": "user", "content": said}]
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
        answer = tokenizer.encode(reply)
        labels = torch.tensor([[-100] * len(prompt) + answer])
        loss = model(torch.tensor([prompt + answer]), labels=labels).loss.item()
        nats, tokens = likelihood.negative_log_likelihood([Message(**chat[0])], reply)
        assert (nats / tokens, tokens) == (pytest.approx(loss, rel=0.02), len(answer))


def test_control_error_is_the_squared_distance_to_the_expected_level(tiny_model, tmp_path):
    from transformers import BertConfig, BertForSequenceClassification

    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = BertConfig(vocab_size=len(tokenizer), id2label={0: "B2", 1: "A2"}, **size)
    model = BertForSequenceClassification(config)
    # Zero weights make A2 and B2 equally likely, so the expected level is B1.
    model.classifier.weight.data.zero_()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    rows = [Measured(turn("One. Two.", level=level), []) for level in ("A1", "C2")]
    add_control_error(rows, str(tmp_path), Language.ENGLISH)
    assert [row.measures["ControlError"][0] for row in rows] == pytest.approx([4, 9], rel=1e-3)
    assert rows[1].measures["ControlError, too hard only"][0] == 0


def test_intervals_are_paired_and_curves_are_never_extrapolated():
    points = [("baseline", 0, 1, 1), ("fudge", 0.5, 1.1, 0.5), ("fudge", 0.8, 1.2, 0.1)]
    points += [("fudge,preset=paper", 0.9, 1.15, 0.6)]
    rows = [
        Measured(
            turn(arm=arm, fusion_lambda=strength, dialogue=n),
            [],
            {"miss rate": (n * miss, 100), "perplexity": (10 * (n + math.log(cost)), 10)},
        )
        for n in range(1, 9)
        for arm, strength, cost, miss in points
    ]
    tables = Group(rows).tables()
    value, low, high = tables["Measures"]["miss rate"]["baseline"]
    assert low < value == pytest.approx(0.045) and value < high
    # The dialogues' miss rates vary widely, but the ratio between arms is the same in each, so the
    # paired bootstrap gives an interval of zero width.
    ratio = tables["As a multiple of baseline"]["miss rate"]["fudge,lambda=0.5"]
    assert ratio == pytest.approx([0.5] * 3)
    equal = tables["At equal perplexity"]
    assert equal["fudge at 1.13×"]["λ"].value == pytest.approx(0.59)
    assert equal["fudge at 1.13×"]["miss rate ×"].value == pytest.approx(0.38)
    versus = equal["fudge at fudge,preset=paper,lambda=0.9"]["miss rate ÷ that arm's"]
    assert versus.value == pytest.approx(0.5)
    assert equal["fudge,preset=paper at 1.13×"]["λ"] is None


@pytest.mark.parametrize(
    ("level", "change", "score", "adherent"),
    [
        ("A1", {}, 1, True),
        ("A1", {"sentences": 1}, 0, False),
        ("A1", {"words": 10_000, "two_plus": 2832}, 0.8, False),
        ("A1", {"grammar_hits": 2}, 0.8, False),
        ("A1", {"syntax": IN_BANDS | {"clause_per_sent": 9}}, 1 - 0.2 / 3, True),
        ("B1", {"top_bands_share": 0.0625 / 2}, 0.8, False),
        ("C1", {"words": 20, "one_above": 1}, 1, True),
    ],
)
def test_the_benchmarks_score_and_verdict(level, change, score, adherent):
    grades = grade(EASY._replace(**change), PUBLISHED[level])
    assert grades["score, relevance aside"] == pytest.approx(score)
    assert grades["adherent"] is adherent


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=40))
def test_fitted_ceilings_pass_nine_texts_in_ten(counts):
    texts = [EASY._replace(one_above=one, two_plus=two) for one, two in counts]
    limits = fit_limits(Level.A1, texts)
    assert sum(grade(text, limits)["adherent"] for text in texts) >= 0.9 * len(texts)


def test_the_c1_floor_tells_held_out_c1_from_b1(shared_data, tmp_path):
    calibration, corpus = Calibration(shared_data / "en/word-lists"), shared_data / "en/cefr-sp"
    fitted = calibration.fit(corpus / "train.tsv", out := tmp_path / "thresholds.json")
    assert read_thresholds(out) == fitted
    passes = calibration.validate(corpus / "dev.tsv", {Level.C1: fitted[Level.C1]})
    shares = {text: int(share[:-1]) for text, share in passes["C1 above our floor"].items()}
    assert shares["C1 text"] >= 80 and shares["B1 text"] <= 20
    with pytest.raises(InvalidArgument, match="exists"):
        calibration.fit(corpus / "dev.tsv", out)


@pytest.mark.parametrize("language", Language)
def test_five_levels_make_the_papers_75_dialogues(language):
    levels = language.levels[:5]
    assert len({script.name for script in topic_scripts(levels, levels, None, None)}) == 75


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", "\ufeffWell, why?\r\n\r\nHow?"),
        ("q.csv", "My questions\n\nid;Question\n1;Well, why?\n;\n2;How?\n"),
        ("q.jsonl", '{"Text": "Well, why?"}\n\n{"text": "How?", "id": 2}\n'),
    ],
)
def test_questions_are_read_from_text_csv_and_jsonl(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_texts(tmp_path / name) == ["Well, why?", "How?"]
