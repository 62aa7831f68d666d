"""The files in exports/ were written by Anki 26.09 from one collection of eight notes."""

import io
import sqlite3
import zipfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from onlevel.errors import InvalidArgument, OnlevelError, ResourceExhausted
from onlevel_importers import anki, parse_word_list, read_word_list
from onlevel_meter.levels import Language

JA = Language.JAPANESE
EXPORTS = Path(__file__).parent / "exports"
PACKAGES = ["current.apkg", "legacy.apkg", "current.colpkg", "legacy.colpkg"]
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
    assert [why for _, why in words.skipped] == ["not learned yet"] * 5


def test_learned_only_is_refused_where_nothing_says_what_is_learned(tmp_path):
    with pytest.raises(InvalidArgument, match=r"export an \.apkg"):
        read_word_list(EXPORTS / "notes.txt", JA, learned_only=True)
    with pytest.raises(InvalidArgument, match="scheduling information"):
        parse_word_list(altered(tmp_path, "update cards set type = 0"), "x", JA, learned_only=True)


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
