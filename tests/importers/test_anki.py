"""The files in exports/ were written by Anki 26.09 from one collection of eight notes."""

import io
import json
import sqlite3
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from onlevel.errors import InvalidArgument, OnlevelError, ResourceExhausted
from onlevel_cli.options import read_due_words
from onlevel_importers import anki, parse_word_list, read_word_list
from onlevel_meter.levels import Language

JA = Language.JAPANESE
EXPORTS = Path(__file__).parent / "exports"
PACKAGES = ["current.apkg", "legacy.apkg", "current.colpkg", "legacy.colpkg"]
CREATED, DAY = 1798862400, 86_400  # The collection was made at 04:00 UTC.
COLLECTION = zipfile.ZipFile(EXPORTS / "legacy.apkg").read("collection.anki21")


def package(content, name="collection.anki2"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


def altered(tmp_path, script):
    path = tmp_path / "collection"
    path.write_bytes(COLLECTION)
    database = sqlite3.connect(path)
    database.executescript(script)
    database.close()
    return package(path.read_bytes())


@pytest.mark.parametrize("name", [*PACKAGES, "notes.txt"])
def test_every_kind_of_export_gives_the_same_words(name):
    words = read_word_list(EXPORTS / name, JA)
    assert set(words.known) == {"橋", "勉強", "お茶", "足", "脚", "冊", "猫", "テレビ"}
    assert [why for _, why in words.skipped] == ["no Japanese word"]


@pytest.mark.parametrize("name", PACKAGES)
def test_learned_only_leaves_out_new_learning_and_lapsed_cards(name):
    words = read_word_list(EXPORTS / name, JA, learned_only=True)
    assert set(words.known) == {"橋", "勉強", "猫"}
    assert [why for _, why in words.skipped].count("not learned yet") == 4


def test_learned_only_is_refused_where_nothing_says_what_is_learned(tmp_path):
    with pytest.raises(InvalidArgument, match=r"export an \.apkg"):
        read_word_list(EXPORTS / "notes.txt", JA, learned_only=True)
    with pytest.raises(InvalidArgument, match="scheduling information"):
        parse_word_list(altered(tmp_path, "update cards set type = 0"), "x", JA, learned_only=True)


@pytest.fixture
def set_clock(monkeypatch):
    return lambda now: monkeypatch.setattr(anki, "time", SimpleNamespace(time=lambda: now))


@pytest.mark.parametrize("learned_only", [False, True])
@pytest.mark.parametrize("name", PACKAGES)
def test_due_words_come_most_overdue_first(set_clock, name, learned_only):
    learning = ("お茶", "足", "脚")
    for now, reviews in [(DAY - 1, ()), (DAY, ("橋",)), (9 * DAY, ("橋", "猫"))]:
        set_clock(CREATED + now)
        words = read_word_list(EXPORTS / name, JA, learned_only=learned_only)
        assert words.due == learning + reviews


@pytest.mark.parametrize(
    ("config", "hours"),
    [
        ({"schedVer": 2, "creationOffset": 0, "rollover": 7}, 27),
        ({"schedVer": 2, "creationOffset": -540}, 15),
        ({"schedVer": 2, "creationOffset": 300}, 5),
        ({"schedVer": 2, "creationOffset": 0, "localOffset": -540}, 15),
        ({"schedVer": 2, "localOffset": 300}, 5),
        ({"rollover": 7}, 24),
    ],
)
def test_the_day_turns_at_the_learners_rollover(tmp_path, set_clock, config, hours):
    deck = altered(tmp_path, f"update col set conf = '{json.dumps(config)}'")
    for late, is_due in [(-1, False), (0, True)]:
        set_clock(CREATED + hours * 3600 + late)
        assert ("橋" in parse_word_list(deck, "x", JA).due) is is_due


@pytest.mark.parametrize(
    ("card", "is_due"),
    [
        ("queue = 3, due = 2", True),
        ("queue = 3, due = 3", False),
        ("queue = -2", False),
        ("queue = -3", False),
        (f"queue = 1, due = {CREATED + 2 * DAY + 600}", True),
        (f"queue = 1, due = {CREATED + 2 * DAY + 3600}", False),
        ("odid = 1, due = -99999, odue = 2", True),
        ("odid = 1, due = -99999, odue = 3", False),
    ],
)
def test_which_cards_are_due(tmp_path, set_clock, card, is_due):
    set_clock(CREATED + 2 * DAY)
    deck = altered(tmp_path, f"update cards set {card} where due = 1")
    assert ("橋" in parse_word_list(deck, "x", JA).due) is is_due


def test_target_words_from_a_deck_or_a_list(tmp_path, set_clock, capsys):
    set_clock(CREATED + DAY)
    assert read_due_words(JA, EXPORTS / "current.apkg", None) == ["お茶", "足", "脚", "橋"]
    assert "4 due today" in capsys.readouterr().err
    path = tmp_path / "words"
    path.write_text("猫,known\n犬,unknown\n鳥,known\n", encoding="utf-8")
    assert read_due_words(JA, path, None) == ["猫", "犬", "鳥"]
    path.write_bytes(altered(tmp_path, "update cards set queue = 0"))
    with pytest.raises(InvalidArgument, match="no word is due today"):
        read_due_words(JA, path, None)


def test_a_field_applies_to_the_note_types_that_have_it():
    words = read_word_list(EXPORTS / "current.apkg", JA, field="reading")
    assert set(words.known) == {"はし", "べんきょう", "おちゃ", "あし", "さつ", "猫", "テレビ"}
    with pytest.raises(InvalidArgument, match=r"no field 'Kanji'.*'Expression'"):
        read_word_list(EXPORTS / "current.apkg", JA, field="Kanji")


@pytest.mark.parametrize(
    "script",
    [
        "drop table notes",
        "update col set models = '[1]'",
        "update notes set flds = x'00'",
        "alter table notes rename to old; create view notes as select * from old",
        "alter table notes add column more as (1)",
    ],
)
def test_a_collection_that_anki_would_not_write_is_refused(tmp_path, script):
    with pytest.raises(InvalidArgument, match="damaged"):
        parse_word_list(altered(tmp_path, script), "deck.apkg", JA)


@given(name=st.sampled_from(PACKAGES), data=st.data())
def test_a_damaged_package_is_refused_or_read_whole(name, data):
    whole = (EXPORTS / name).read_bytes()
    at = data.draw(st.integers(4, len(whole) - 1))
    rest = data.draw(st.sampled_from([b"", b"\xff" * 8 + whole[at + 8 :]]))
    try:
        words = parse_word_list(whole[:at] + rest, name, JA)
    except OnlevelError as error:
        assert str(error).startswith(name)
    else:
        assert words == parse_word_list(whole, name, JA)


def test_a_spreadsheet_is_not_taken_for_a_deck():
    with pytest.raises(InvalidArgument, match="save a spreadsheet as CSV"):
        parse_word_list(package("", "xl/workbook.xml"), "words.xlsx", JA)


def test_a_collection_that_declares_too_much_is_refused():
    huge = COLLECTION[:28] + (1 << 30).to_bytes(4) + COLLECTION[32:]
    with pytest.raises(ResourceExhausted, match="512 MiB"):
        parse_word_list(package(huge), "deck.apkg", JA)


def test_unpacking_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(anki, "MAX_COLLECTION_BYTES", 2 << 20)
    padded = zstandard.compress(COLLECTION + bytes(3 << 20))
    with pytest.raises(ResourceExhausted, match="2 MiB"):
        parse_word_list(package(padded, "collection.anki21b"), "deck.apkg", JA)


@pytest.mark.parametrize("level", [3, 4, 5])
def test_public_decks_match_their_csv_editions(shared_data, level):
    folder = shared_data / "ja/word-lists"
    deck = read_word_list(folder / f"anki-decks/JLPT N{level} Vocab.apkg", JA)
    table = read_word_list(folder / f"open-anki/n{level}.csv", JA)
    assert not deck.skipped
    assert len(set(deck.known) & set(table.known)) > 0.98 * len(deck.known)
