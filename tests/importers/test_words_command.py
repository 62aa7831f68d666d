import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from onlevel.errors import InvalidArgument
from onlevel_cli.words import app
from onlevel_importers import WordList, parse_word_list
from onlevel_importers.level_lists import read_level_lists
from onlevel_meter.levels import Language, Level
from onlevel_meter.paper import PaperMeter

DECK = Path(__file__).parent / "exports" / "current.apkg"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_convert_merges_and_reports():
    Path("hard.txt").write_text("橋\n薔薇\n", encoding="utf-8")
    result = words("convert", DECK, "--language", "JA", "--learned-only", "--unknown", "hard.txt")
    merged = parse_word_list(result.stdout_bytes, "stdout", Language.JAPANESE)
    assert merged == WordList(("猫", "勉強"), ("橋", "薔薇"))
    assert re.search("Read 3 .*; skipped 5: not learned yet", result.stderr)


def test_a_file_is_replaced_only_when_forced():
    mine = Path("mine.txt")
    mine.write_text("鳥\n", encoding="utf-8")
    command = ["convert", mine, DECK, "--language", "ja", "-o", mine]
    with pytest.raises(InvalidArgument, match="--force"):
        words(*command)
    assert mine.read_text(encoding="utf-8") == "鳥\n"
    words(*command, "--force")
    assert "鳥\tknown\n猫\tknown\n" in mine.read_text(encoding="utf-8")
    assert list(Path().iterdir()) == [mine]


def test_lists_from_decks_feed_the_papers_meter():
    Path("JLPT N3.csv").write_text("word,reading,meaning\n話す (こと),はなす,talk\n", "utf-8")
    words("from-decks", f"n5={DECK}", "JLPT N3.csv", "-o", "lists")
    n5, n3 = (json.loads(Path("lists", name).read_bytes()) for name in ("n5.json", "n3.json"))
    assert n3 == {form: {"meaning": "talk"} for form in ("話す", "話すこと", "はなす")}
    assert {"勉強", "勉強する", "べんきょう", "橋"} <= n5.keys()
    assert "はし" not in n5
    assert PaperMeter(read_level_lists(Path("lists"))).score("猫と話す", Level.N5).tmr == 1 / 3
    with pytest.raises(InvalidArgument, match="LEVEL="):
        words("from-decks", DECK, "-o", "lists")


@pytest.mark.parametrize(
    ("corpus", "name", "expected"),
    [
        ("N5\t猫がいる。\nN4\t猫が走る。OK\n", "n4", "走る\n"),
        ("A1\tthe cat\nB1\tthe black cat\n", "b1", "black\n"),
    ],
)
def test_lists_from_a_corpus(corpus, name, expected):
    Path("corpus.tsv").write_text(corpus, encoding="utf-8")
    words("from-corpus", "corpus.tsv", "-o", "lists")
    assert Path("lists", f"{name}_bagofwords.txt").read_text(encoding="utf-8") == expected


def test_the_public_n5_deck_gives_the_papers_list(shared_data):
    folder = shared_data / "ja/word-lists"
    words("from-decks", folder / "anki-decks/JLPT N5 Vocab.apkg", "-o", ".")
    ours = json.loads(Path("n5.json").read_bytes()).keys()
    theirs = json.loads((folder / "paper/n5.json").read_bytes()).keys()
    assert len(ours & theirs) > 0.99 * len(ours | theirs)


def test_a_question_names_the_flag_that_answers_it():
    Path("list.csv").write_text("Neu,Alt,status\nabate,lessen,solid\nwary,shy,shaky\n")
    command = ["convert", "list.csv", "--language", "en"]
    with pytest.raises(InvalidArgument, match=r"--field \w+ or --field \w+$"):
        words(*command)
    with pytest.raises(InvalidArgument, match=r"'shaky' \(wary\); 'solid'.*--known-status"):
        words(*command, "--field", "Neu")
    result = words(*command, "--field", "Neu", "--known-status", "solid")
    assert result.stdout.endswith("abate\tknown\nwary\tunknown\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("cat\nice cream\ndog\n", ["cat", "ice cream", "dog"]), ("cat dog\n", ["cat", "dog"])],
)
def test_a_level_list_may_hold_phrases(text, expected):
    Path("a1.txt").write_text(text)
    assert list(read_level_lists(Path())[Level.A1]) == expected
