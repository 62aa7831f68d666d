import pytest

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level


@pytest.mark.parametrize(
    ("level", "text", "written", "meaning"),
    [
        ("A1", "It is because of the flood.", "flood", "water"),
        ("A1", "Squirrels eat nuts.", "nuts", "seed"),
        ("A1", "The trunk is the long snout of an elephant.", "trunk", "snout"),
        ("A1", "The trunk of a tree has bark.", "trunk", "stem"),
        ("A1", "It has lots of plants.", "plants", "living"),
        ("N5", "この店は人気です。", "人気", "popularity"),
        ("N5", "家が三軒あります。", "軒", "counter for houses"),
        ("N5", "地殻が動きます。", "地殻", "crust"),
        ("N5", "日本について話します。", "つい", "concerning"),
    ],
)
def test_a_missed_word_gets_the_meaning_that_fits(meter, level, text, written, meaning):
    words = meter.explain(text, Learner(Level(level))).words
    [gloss] = [word.gloss for word in words if text[word.start : word.end] == written]
    assert meaning in gloss


@pytest.mark.parametrize(
    ("level", "prefix", "word"),
    [("A1", "I like", " rain"), ("A1", "My", " car"), ("N5", "冷たい", "水")],
)
def test_a_marked_word_costs_in_full_though_it_could_grow_into_another(meter, level, prefix, word):
    level = Level(level)
    learner = Learner(level, meter.index(level.language, [], [word.strip()]))
    [cost] = meter.added_misses(prefix, [word], learner)
    assert cost * 0.7 >= 2.5


def test_a_modal_verb_is_not_glossed_as_its_homonym(meter):
    words = meter.explain("It might rain.", Learner(Level.A1)).words
    assert [word.gloss for word in words if word.missed and word.lemma == "might"] == [""]
