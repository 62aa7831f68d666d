import pytest

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level

A1 = Learner(Level.A1)
VARIANTS = """realise/realize organising/organizing flavour/flavor rumours/rumors café/cafe
    cafe\u0301/cafe naïve/naive yoghurt/yogurt practised/practiced centre/center defence/defense
    grey/gray tyre/tire programme/program travelled/traveled analyse/analyze jewellery/jewelry
    dialogue/dialog pyjamas/pajamas sceptical/skeptical plough/plow anaemia/anemia"""
MISSPELLINGS = "goed libary asdf recieve teh thier alot dont untill definately freind buyed"


@pytest.mark.parametrize("pair", VARIANTS.split())
def test_two_spellings_are_one_word(meter, missed, pair):
    for one, other in (pair.split("/"), pair.split("/")[::-1]):
        assert meter.score(one, A1).words[0][2:] == meter.score(other, A1).words[0][2:]
        assert missed(one, "A1", meter.index(Language.ENGLISH, [other]), True) == []
        assert missed(one, "C2", meter.index(Language.ENGLISH, [], [other])) == [one]


@pytest.mark.parametrize(
    "text", ["four for", "advise advice", "tour tor", "prise price", "fill fil"]
)
def test_other_words_that_differ_in_the_same_way_stay_apart(meter, text):
    assert len({word.lemma for word in meter.score(text, A1).words}) == 2


@pytest.mark.parametrize("word", MISSPELLINGS.split())
def test_a_misspelling_is_missed_but_has_no_level_and_no_weight(meter, word):
    report, without = (
        meter.score(f"I like {each} cats.", Learner(Level.C2)) for each in (word, "")
    )
    assert report.words[2][3:5] == (None, True)
    assert (report.difficulty, report.vocabulary_level) == (without.difficulty, Level.A1)
    assert meter.added_misses("I like", [f" {word} "], Learner(Level.C2)) == [1]


@pytest.mark.parametrize("word", ["selfie", "blockchain", "chloroplasts", "supermassive", "whoa"])
def test_a_new_or_technical_word_keeps_a_level(meter, word):
    assert meter.score(word, A1).words[0].level
