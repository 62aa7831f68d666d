import pytest

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level

FIRST_YEAR = {
    "N5": """こんにちは こんばんは おはようございます ありがとう ありがとうございました
        すみません さようなら どんな 良い いい よい 父 母 顔 日本語 日本人 アメリカ人 見る 観る
        わかる 分かる 判る 三つ 二人 五枚 2本 三冊 一匹 四回 二十歳 五時半 三百円 お茶 お名前
        子供たち 男の人 食べませんでした 高くない 勉強しています 待ってください 鍵 ｶﾞｯｺｳ""",
    "A1": """hello goodbye teacher children went better running don't can't won't I'm she’s
        teacher's Monday English hundred 3rd 1990s 10:30 o'clock e-mail T-shirt a.m. floor
        beautiful favourite""",
}


@pytest.mark.parametrize("level", FIRST_YEAR)
def test_first_year_words_are_known_at_the_first_level(missed, level):
    assert [word for word in FIRST_YEAR[level].split() if missed(word, level)] == []


@pytest.mark.parametrize(
    "word", ["petrify", "tenement", "inherent", "dismay", "doctoral", "impairment", "catcher"]
)
def test_a_rare_derivative_does_not_take_its_stems_level(missed, word):
    assert missed(word, "A2") == [word]


@pytest.mark.parametrize(
    ("text", "level", "expected"),
    [
        ("It is Plausible and MAGNIFICENT", "A1", ["Plausible", "MAGNIFICENT"]),
        ("Whereas I like Photosynthesi", "A1", ["Whereas", "Photosynthesi"]),
        ("I like 猫 and blorfs", "C2", ["猫", "blorfs"]),
        ("Tom and Aiko Nobbs saw NASA in Paris", "A1", []),
        ("Mr Baker, Dr. Mason's cat and Miss Hunter see a hunter", "A1", ["hunter"]),
        ("**A** `ubiquitous` [cat](https://example.org/ubiquitous)<br>", "A1", ["ubiquitous"]),
        ("経済とけいざいとケイザイ", "N5", ["経済", "けいざい", "ケイザイ"]),
        ("猫は cute です", "N1", ["cute"]),
        ("田中さんとマイクさんは東京へ行きます", "N5", []),
        ("キャンパスのイデオローグ", "N5", ["イデオローグ"]),
        ("それは影響します", "N5", ["影響し"]),
        ("食べてみます", "N5", ["み"]),
        ("食べてみます", "N4", []),
    ],
)
def test_missed_words(missed, text, level, expected):
    assert missed(text, level) == expected


def test_chinese_is_not_japanese(meter):
    assert meter.score("我很喜欢学习，你呢？", Learner(Level.N1)).tmr > 0.5


def test_a_word_carries_its_span_lemma_level_reading_and_gloss(meter):
    word = meter.score("😀食べた", Learner(Level.N5)).words[0]
    assert word == (1, 3, "食べる", Level.N5, False, "たべる", "to eat", "たべ")


def test_a_set_phrase_needs_its_spelling(meter):
    words = meter.score("すみません、東京には住みません", Learner(Level.N5)).words
    assert [word.lemma for word in words if word.lemma in ("すみません", "住む")] == [
        "すみません",
        "住む",
    ]


@pytest.mark.parametrize("level", [Level.N5, Level.N4, Level.A1, Level.B1])
def test_a_levels_own_words_are_known_at_it(meter, missed, level):
    words = meter.words_at(level, 300)
    assert len(set(words)) == 300
    # Out of context Sudachi misreads a few, such as counters.
    assert sum(bool(missed(word, level)) for word in words) <= 6
