import pytest

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level


@pytest.mark.parametrize(
    ("entry", "text", "level"),
    [
        ("Negotiated", "we negotiate", Level.A1),
        ("to negotiate", "we are negotiating", Level.A1),
        ("carbon footprint", "two carbon footprints", Level.A1),
        ("けいざい", "経済です", Level.N5),
        ("諦めました", "あきらめない", Level.N5),
        ("影響する", "影響です", Level.N5),
        ("腹が立つ", "腹が立った", Level.N5),
        ("客", "お客さんです", Level.N5),
    ],
)
def test_a_known_entry_covers_its_other_forms(meter, missed, entry, text, level):
    assert missed(text, level, meter.index(level.language, [entry])) == []
    assert missed(text, level) != []


def test_a_phrase_does_not_teach_its_words(meter, missed):
    vocabulary = meter.index(Level.A1.language, ["carbon footprint"])
    assert missed("carbon, footprint", "A1", vocabulary) == ["carbon", "footprint"]


@pytest.mark.parametrize(
    ("unknown", "text", "level", "expected"),
    [
        (["go", "give up"], "I went and gave up. I give.", Level.C2, ["went", "gave up"]),
        (["食べる", "キャンパス"], "キャンパスでたべた", Level.N1, ["キャンパス", "たべ"]),
    ],
)
def test_unknown_words_override_everything(meter, missed, unknown, text, level, expected):
    vocabulary = meter.index(level.language, unknown, unknown)
    assert missed(text, level, vocabulary, allowed=frozenset(unknown)) == expected


@pytest.mark.parametrize(
    ("known", "text", "level", "expected"),
    [
        ("cat", "Tom has 2 cats and a dog", Level.B2, ["dog"]),
        ("猫", "田中さんは猫と犬がいます", Level.N3, ["犬"]),
    ],
)
def test_a_vocabulary_in_place_of_the_level(meter, missed, known, text, level, expected):
    vocabulary = meter.index(level.language, [known])
    assert missed(text, level, vocabulary, replaces_level=True) == expected


@pytest.mark.parametrize(
    ("said", "reply", "level"),
    [("I negotiated", "You negotiate?", Level.A1), ("あきらめた", "諦めますか", Level.N5)],
)
def test_the_lemmas_a_learner_used_can_be_allowed(meter, missed, said, reply, level):
    used = frozenset(word.lemma for word in meter.score(said, Learner(level)).words)
    assert missed(reply, level, allowed=used) == []
