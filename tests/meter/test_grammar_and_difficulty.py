import pytest

from onlevel_eval.meter import accuracy
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_meter.placement import level_of
from onlevel_meter.sentences import current_sentence, split_sentences


@pytest.mark.parametrize(
    ("text", "span", "name", "level"),
    [
        ("Yes, I've never seen it.", "I've never seen", "present perfect", "A2"),
        ("The house was built in 1900.", "was built", "passive", "B1"),
        ("You shouldn't have gone.", "shouldn't have gone", "modal perfect", "B2"),
        ("If I had known, I would go.", "If I had known, I would", "third conditional", "B2"),
        ("Go. Never have I seen it.", "Never have I", "negative inversion", "C1"),
        ("ここに書いてください。", "てください", "〜てください", "N5"),
        ("日本語が話せます。", "話せ", "potential form", "N4"),
        ("雨が降ったら帰ります。", "たら", "〜たら", "N4"),
        ("おいしそうですね。", "そうです", "〜そうだ (looks)", "N4"),
        ("私にとって大切です。", "にとって", "〜にとって", "N3"),
        ("行かざるを得ない。", "ざるを得", "〜ざるを得ない", "N2"),
        ("中止を余儀なくされた。", "を余儀なく", "〜を余儀なくされる", "N1"),
    ],
)
def test_constructions(meter, text, span, name, level):
    level = Level(level)
    found = meter.score(text, Learner(level.language.levels[0])).grammar
    assert (span, name, level, level.rank > 0) in [
        (text[each.start : each.end], each.name, each.level, each.missed) for each in found
    ]


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("I am tired. I have a cat. It is red. We have fun. It was. Built is a word.", Level.A1),
        (
            "そうですね。とてもいいです。あの人は先生ですか。ようこそ。本を見せてください。",
            Level.N5,
        ),
    ],
)
def test_lookalikes_are_not_hard_grammar(meter, text, level):
    assert [each for each in meter.score(text, Learner(level)).grammar if each.missed] == []


@pytest.mark.parametrize(
    ("levels", "texts"),
    [
        (
            (Level.A1, Level.C2),
            [
                "I like cats.",
                "I like cats and I like dogs and my mother likes birds too.",
                "Feline companionship has been shown to alleviate chronic psychological distress.",
            ],
        ),
        (
            (Level.N5, Level.N1),
            [
                "猫が好きです。",
                "私は猫が好きで、母は大きい犬が好きです。",
                "景気の悪化に伴って、企業は撤退を余儀なくされた。",
            ],
        ),
    ],
)
def test_difficulty_rises_with_length_and_words_whoever_reads(meter, levels, texts):
    beginner, expert = ([meter.score(t, Learner(at)).difficulty for t in texts] for at in levels)
    assert beginner == expert == sorted(set(beginner))


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mr. Lee paid 3.50 at 5 p.m. today.", '"Really?"', "Yes"],
        ["「行きます。」と言いました。", "本当！？", "はい"],
    ],
)
def test_sentences(sentences):
    assert split_sentences(" ".join(sentences)) == sentences
    for count in (1, 2, 3):
        assert current_sentence(" ".join(sentences[:count]) + " ") == sentences[count - 1]


def test_agreement_with_people(meter, shared_data):
    measured = {figure.name: figure.value for figure in accuracy(meter, shared_data)}
    assert measured["F1 on learners' marks"] >= 0.52
    assert measured["Spearman of difficulty, CEFR-SP dev"] >= 0.70
    assert measured["Spearman of difficulty, jpWaC held out"] >= 0.84
    assert measured["MATCHA: the expert's rewrite is the easier"] >= 0.87


@pytest.mark.parametrize(
    ("text", "by_words", "by_difficulty"),
    [
        ("I like cats.", "A1", "A1"),
        ("Tom has a cat. " * 5 + "Ubiquitous.", "A1", "A1"),
        (
            "Feline companionship has been shown to alleviate chronic psychological distress.",
            "C2",
            "C1",
        ),
        ("猫が好きです。", "N5", "N5"),
        ("キャンパスにいます。", "N5", "N4"),
        ("景気の悪化に伴って、多くの企業は海外市場からの撤退を余儀なくされた。", "N1", "N1"),
        ("", "A1", "A1"),
    ],
)
def test_what_level_a_text_is_at(meter, text, by_words, by_difficulty):
    report = meter.score(text, Learner(level_of(meter, text)))
    assert (report.vocabulary_level, report.difficulty_level) == (by_words, by_difficulty)
    assert report.tmr <= 0.05
