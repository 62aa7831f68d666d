import json

import pytest
import sudachipy

from onlevel.errors import InvalidArgument
from onlevel_importers.level_lists import read_level_lists
from onlevel_meter.levels import Level
from onlevel_meter.paper import PaperMeter


@pytest.fixture
def meter(tmp_path):
    (tmp_path / "n5.json").write_text(json.dumps({"猫": {"meaning": "cat"}}))
    (tmp_path / "n3_bagofwords.txt").write_text("猫\n眺める\n", encoding="utf-8")
    return PaperMeter(read_level_lists(tmp_path))


def test_only_listed_words_above_the_level_are_missed(meter):
    text = "猫が薔薇を眺めた。OK 123！"
    report = meter.score(text, Level.N5)
    assert [word.lemma for word in report.words] == ["猫", "が", "薔薇", "を", "眺める", "た"]
    assert [text[word.start : word.end] for word in report.words if word.missed] == ["眺め"]
    assert report.tmr == 1 / 6
    assert meter.score(text, Level.N3).tmr == 0
    assert meter.score("", Level.N5).tmr == 0


def test_text_longer_than_sudachi_takes_at_once(meter):
    text = "猫を眺めた。" * 5000
    report = meter.score(text, Level.N5)
    assert report.tmr == 1 / 4
    assert report.words[-1].end == len(text) - 1


def test_refusals(meter, tmp_path):
    with pytest.raises(InvalidArgument, match="for Japanese"):
        meter.score("cat", Level.A1)
    with pytest.raises(InvalidArgument, match="No such file"):
        PaperMeter(read_level_lists(tmp_path / "gone"))
    (tmp_path / "n4.json").write_text("[1]")
    with pytest.raises(InvalidArgument, match=r"n4\.json: expected JSON"):
        PaperMeter(read_level_lists(tmp_path))


def test_agreement_with_the_learners_of_the_papers_study(shared_data):
    tokenizer = sudachipy.Dictionary(dict="core").tokenizer(mode="C")
    meter = PaperMeter(read_level_lists(shared_data / "ja/word-lists/paper"))
    found, marked = set(), set()
    lines = (shared_data / "ja/learner-study.jsonl").read_text(encoding="utf-8").splitlines()
    for number, row in enumerate(map(json.loads, lines)):
        missed = {w.start for w in meter.score(row["text"], Level(row["level"])).words if w.missed}
        for token in tokenizer.tokenize(row["text"]):
            if token.part_of_speech()[0] not in ("助詞", "助動詞", "補助記号", "空白"):
                if token.begin() in missed:
                    found.add((number, token.begin()))
                if token.dictionary_form() in row["hard_tokens"]:
                    marked.add((number, token.begin()))
    both = len(found & marked)
    figures = both / len(marked), both / len(found), 2 * both / (len(found) + len(marked))
    assert [round(figure, 2) for figure in figures] == [0.31, 0.47, 0.38]
