"""An operator's course, grammar marked by its name, and a lesson's target words."""

import pytest

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.lookahead import GRAMMAR_COST
from onlevel_meter.meter import Meter

LISTS = {
    Level.A1: {
        "photosynthesis": "how plants eat",
        "carbon footprint": "",
        "rely on sb": "",
        "zorb": "",
    },
    Level.A2: {"cat": "", "photosynthesis": "later"},
    Level.N5: {"経済": "the economy", "漢字": "kanji", "かんじ": "kanji", "続き": ""},
    Level.N4: {"猫": "cat"},
}


@pytest.fixture(scope="module")
def course(meter):
    course = Meter(lists=LISTS)
    course.standard = meter
    return course


@pytest.mark.parametrize(
    ("text", "level", "levels"),
    [
        ("photosynthesis zorb, cats, dogs, ubiquitous", Level.A1, "A1 A1 A2 B1 C2"),
        ("carbon footprints relied on 2 of the goed Tom", Level.A1, "A1 A1 A1 A1 A1 None None"),
        ("経済の続きと猫と犬", Level.N5, "N5 N5 N5 N5 N4 N5 N3"),
        ("かんじと感じ", Level.N5, "N5 N5 N3"),
    ],
)
def test_a_course_gives_the_levels(course, text, level, levels):
    assert [str(word.level) for word in course.score(text, Learner(level)).words] == levels.split()


def test_a_course_gives_the_glosses_and_example_words(course):
    [word] = course.explain("猫", Learner(Level.N5)).words
    assert (word.missed, word.gloss) == (True, "cat")
    assert list(course.words_at(Level.A2)) == ["cat"]


def test_past_a_full_course_an_unlisted_word_is_still_hard(meter):
    course = Meter(lists={level: {"猫": ""} for level in Language.JAPANESE.levels})
    course.standard = meter
    report = course.score("犬", Learner(Level.N1))
    assert (report.tmr, report.vocabulary_level) == (1, Level.N1)
    assert course.score("dog", Learner(Level.A1)).tmr == 0


def test_the_lookahead_follows_the_course(course):
    a1, n5 = Learner(Level.A1), Learner(Level.N5)
    assert course.added_misses("I", [" photosynthesis", " cat ", " dog "], a1) == [0, 1, 1]
    assert course.added_misses("", ["経済", "猫。"], n5) == [0, 1]
    assert course.added_misses("I", [" photosyn"], a1)[0] < 0.7


@pytest.mark.parametrize(
    ("name", "text", "level"),
    [
        ("〜てみる", "食べてみます。", Level.N5),
        ("~てみる", "食べてみます。", Level.N5),
        ("〜ば", "行けばいいです。", Level.N5),
        ("〜にくい", "食べにくいです。", Level.N5),
        ("〜そうだ (looks)", "おいしそうです。", Level.N5),
        ("passive or potential 〜れる", "食べられます。", Level.N5),
        ("Potential Form", "話せます。", Level.N5),
        ("passive", "It was built.", Level.A1),
        ("present perfect", "I have seen it.", Level.A1),
    ],
)
def test_grammar_is_marked_by_its_name(meter, name, text, level):
    knows = Learner(level, meter.index(level.language, [name]))
    lacks = Learner(level.language.levels[-1], meter.index(level.language, [], [name]))
    for learner in (Learner(level), lacks):
        assert any(each.missed for each in meter.score(text, learner).grammar)
        assert meter.added_misses("", [text], learner)[0] >= GRAMMAR_COST
    report = meter.score(text, knows)
    assert not any(each.missed for each in report.grammar + report.words)
    assert meter.added_misses("", [text], knows) == [0]


def test_marking_a_construction_leaves_its_words_alone(meter, missed):
    assert missed("テレビをみる", "N5", meter.index(Language.JAPANESE, [], ["〜てみる"])) == []


@pytest.mark.parametrize(
    ("known", "text", "level", "expected"),
    [
        ("cat", "The 15 or sixty cats do, because they should.", Level.B2, "because they should"),
        ("猫", "私の十五の猫は、でも食べてみます。", Level.N3, "私 食べ"),
    ],
)
def test_a_list_in_place_of_the_level_needs_pronouns_too(
    meter, missed, known, text, level, expected
):
    learner = Learner(level, meter.index(level.language, [known]), replaces_level=True)
    assert missed(text, level, learner.vocabulary, True) == expected.split()
    assert meter.added_misses("", [text], learner) == [len(expected.split())]


@pytest.mark.parametrize(
    ("lemma", "text", "fragment", "level"),
    [
        ("negotiate", "Negotiating.", " Negotiati", Level.A1),
        ("憂える", "憂えます。", "憂", Level.N5),
    ],
)
def test_a_taught_word_is_free_even_if_marked(meter, lemma, text, fragment, level):
    learner = Learner(level, meter.index(level.language, [], [lemma]), taught=frozenset([lemma]))
    assert meter.score(text, learner).tmr == 0
    assert meter.added_misses("", [text], learner) == [0]
    assert meter.added_misses("", [fragment], learner) < meter.added_misses(
        "", [fragment], Learner(level)
    )
