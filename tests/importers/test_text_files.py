import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlevel.errors import InvalidArgument, OnlevelError, ResourceExhausted
from onlevel_importers import Skipped, WordList, parse_word_list, read_rows, read_word_list
from onlevel_meter.levels import Language

JA, EN = Language.JAPANESE, Language.ENGLISH
TABLE = [
    ["橋", "はし", "bridge", "橋を渡ります。"],
    ["食べる", "たべる", 'to eat, "dine"', "パンを食べます。"],
    ["テレビ", "テレビ", "television; TV", "テレビを見ます。"],
    ["雨", "あめ", "rain", "雨が降ります。"],
]
HEADER = ["Expression", "READING", "meaning", "Example"]


def read(text, language=JA, **options):
    return parse_word_list(text.encode(), "list.txt", language, **options)


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("<b>猫</b>&nbsp;[sound:ねこ.mp3]", "猫"),
        ("<ruby>漢<rt>かん</rt>方<rp>(</rp><rt>ぽう</rt><rp>)</rp></ruby>", "漢方"),
        (" 日本[にほん] 語[ご]", "日本語"),
        ("お 茶[ちゃ]", "お茶"),
        ("食[た]べる", "食べる"),
        ("食べる【たべる】", "食べる"),
        ("<br>橋<br>はし", "橋"),
        ("橋　はし　bridge", "橋"),
        ("bridge - 橋", "橋"),
        ("12. 橋", "橋"),
        ("～くらい; ぐらい", "くらい ぐらい"),
        ("いい/よい", "いい よい"),
        ("見る 観る", "見る 観る"),
        ("勉強（する）", "勉強"),
        ("(お)金", "金 お金"),
        ("こす (みずを～)", "こす"),
        ("ﾃﾚﾋﾞ", "テレビ"),
        ("Ｔシャツ", "Tシャツ"),
    ],
)
def test_japanese_entries_are_cleaned(cell, words):
    assert read(f"{cell}\n鳥\n魚\n").known == (*words.split(), "鳥", "魚")


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("To Run (v.)", ["run"]),
        ("an apple", ["apple"]),
        ("a lot", ["a lot"]),
        ("colo(u)r", ["color", "colour"]),
        ("- o’clock", ["o'clock"]),
        ("cat /kæt/", ["cat"]),
        ("cat - a small animal", ["cat"]),
        ("cat 猫", ["cat"]),
        ("cafe/café", ["cafe", "café"]),
        ("=sum", ["sum"]),
    ],
)
def test_english_entries_are_cleaned(cell, words):
    assert read(f"{cell}\nbird\nfish\n", EN).known == (*words, "bird", "fish")


@given(
    order=st.permutations(range(4)),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp932", "euc-jp"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["私の単語"], []], [["Week 1", "", "", ""], ["", "", "", ""]]]),
    header=st.booleans(),
)
def test_a_table_reads_the_same_however_it_is_saved(
    order, separator, encoding, newline, quoting, title, header
):
    rows = [[row[i] for i in order] for row in [HEADER] * header + TABLE]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerows([*title, *rows, []])
    words = parse_word_list(file.getvalue().encode(encoding), "list.csv", JA)
    assert words.known == ("橋", "食べる", "テレビ", "雨")


@pytest.mark.parametrize(
    ("text", "language", "known"),
    [
        ("kana,kanji\nはし,橋\nあなた,\n", JA, ("橋", "あなた")),
        ("cat\t猫\n犬\tdog\n", JA, ("猫", "犬")),
        ("猫\t名詞\n走る\t動詞\n", JA, ("猫", "走る")),
        ("猫,cat\n犬,dog\thound\n鳥,bird\n", JA, ("猫", "犬", "鳥")),
        ("Word,Kanji\nはし,橋\nあめ,雨\n", JA, ("橋", "雨")),
        ("sep=;\n猫;cat\n", JA, ("猫",)),
        ("# animals\n猫\n#犬\n", JA, ("猫",)),
        ("#,word,meaning\n1,猫,cat\n", JA, ("猫",)),
        ('["猫", "犬"]', JA, ("猫", "犬")),
        ("猫,ねこ,cat", JA, ("猫",)),
        ("cat, word, bird", EN, ("cat", "word", "bird")),
        ("gato,cat\nperro,dog\nlibro,book\n", EN, ("cat", "dog", "book")),
        ("become less strong\tabate\nvery careful\twary\n", EN, ("abate", "wary")),
        ("猫\tcat\tnoun\n走る\trun\tverb\n", EN, ("cat", "run")),
        ('"cat\ndog\n', EN, ("cat", "dog")),
    ],
)
def test_the_word_column_is_found(text, language, known):
    assert read(text, language).known == known


def test_english_from_a_windows_spreadsheet():
    assert parse_word_list("cafés\r\nnaïve".encode("cp1252"), "x", EN).known == ("cafés", "naïve")


def test_two_possible_columns_are_a_question():
    text = "abate,lessen\nwary,careful\n"
    with pytest.raises(InvalidArgument, match=r"'1' \(abate, wary\); '2' \(lessen, careful\)$"):
        read(text, EN)
    assert read(text, EN, field="2").known == ("lessen", "careful")
    assert read(f"Neu,Alt\n{text}", EN, field="neu").known == ("abate", "wary")
    with pytest.raises(InvalidArgument, match="no field '3'"):
        read(text, EN, field="3")


def test_skipped_rows_are_named_with_a_reason():
    words = read("言葉\n猫\n\nneko\n私は学生です。\n猫\n")
    assert words.known == ("猫",)
    assert words.summary() == (
        "Read 1 entry as Japanese; skipped 3: taken as a header (line 1); "
        "no Japanese word (line 4); a sentence (line 5)"
    )


@pytest.mark.parametrize("header", ["", "Word,Status\n", "#onlevel:1,\n#separator:tab,\n"])
def test_a_status_column_is_obeyed(header):
    words = read(f"{header}猫,known\n犬,Unknown\n鳥,unkown\n")
    assert (words.known, words.unknown) == (("猫",), ("犬",))
    assert [why for _, why in words.skipped] == ["marked neither known nor unknown"]


def test_version_1_lists_stay_readable():
    text = "#onlevel:1\n#separator:tab\n#html:false\n#tags column:2\nword\tknown\nwary\tunknown\n"
    assert read(text, EN, learned_only=True) == WordList(("word",), ("wary",))
    assert read(text, EN).to_text() == text
    assert read("#onlevel:1\ncat\n#a note\n42\n", EN) == WordList(
        ("cat",), (), (Skipped("line 4", "no English word"),)
    )
    assert read(WordList().to_text()) == WordList()


PIECES = [*"猫橋はしテa zé'.-=#\"\t\n,;/()[]<>&～。1", "to ", "<br>", "known", "word", "&#", "\r"]


@given(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text(),
    st.sampled_from(Language),
)
def test_any_text_is_refused_or_survives_conversion(text, language):
    try:
        words = read(text, language)
    except OnlevelError as error:
        assert str(error).startswith("list.txt: ")
    else:
        assert read(words.to_text(), language) == WordList(words.known, words.unknown)


def test_the_later_list_wins_a_merge():
    merged = WordList.merge([WordList(("a", "b"), ("c",)), WordList(("c",), ("b",))])
    assert merged == WordList(("a", "c"), ("b",))


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (b"", InvalidArgument, "no entries"),
        (b"word,reading,meaning\n", InvalidArgument, "no entries"),
        (b"cat\ndog\n", InvalidArgument, "no Japanese words"),
        (b"\x89PNG\r\n\x1a\n\0\0", InvalidArgument, "not a text file"),
        ("#onlevel:2\n猫\n".encode(), InvalidArgument, "later release"),
        ('猫,cat\n犬,"dog\n鳥,bird\n'.encode(), InvalidArgument, "line 2.*quotation"),
        (gzip.compress(b"cat\n" * 99)[:-9], InvalidArgument, "damaged"),
        (b"a\n" * 500_001, ResourceExhausted, "500,000 rows"),
        (gzip.compress(b"a" * (1 << 20)) * 65, ResourceExhausted, "64 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(data, error, cause):
    with pytest.raises(error, match=f"^list.txt: .*{cause}"):
        parse_word_list(data, "list.txt", JA)


def test_a_missing_file(tmp_path):
    with pytest.raises(InvalidArgument, match=r"gone\.txt: No such file"):
        read_word_list(tmp_path / "gone.txt", JA)


def test_rows_keep_their_line_numbers(tmp_path):
    (tmp_path / "t.csv").write_text('a; b\n;\n"c\nd";e\nf;g\n', encoding="utf-8-sig")
    assert read_rows(tmp_path / "t.csv") == [(1, ["a", "b"]), (3, ["c\nd", "e"]), (5, ["f", "g"])]
