import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_meter.lookahead import GRAMMAR_COST

A1, N5 = Learner(Level.A1), Learner(Level.N5)


@pytest.mark.parametrize(
    ("learner", "prefix", "continuations", "least", "most"),
    [
        (A1, "I like", [" cats", " Tom", " 12", ".", "\n", " information", ""], 0, 0),
        (A1, "I like", [" ubiquitous", " Ubiquitous", " zxq", "猫"], 1, 1),
        (A1, "I like", [" inform"], 0.85, 0.99),
        (A1, "I like", [" runn", " delic", " Phot"], 0.1, 0.9),
        (A1, "He", [" don", " doesn", " isn'"], 0, 0.05),
        (A1, "I don", ["'t"], 0, 0),
        (A1, "An ubiquitous", [" cat"], 0, 0),
        (A1, "It was", [" built"], GRAMMAR_COST, GRAMMAR_COST),
        (N5, "私は", ["食べ", "行っ", "ありが", "学生", "。"], 0, 0),
        (N5, "私は", ["勉", "飲", "映", "としょ"], 0.01, 0.6),
        (N5, "私は", ["経済", "けいざい", "ケイザイ", "キャンパス", "hello", "们"], 1, 1),
    ],
)
def test_costs(meter, learner, prefix, continuations, least, most):
    costs = meter.added_misses(prefix, continuations, learner)
    assert all(least <= cost <= most for cost in costs), costs


@pytest.mark.parametrize(
    ("learner", "prefix", "fragment"), [(A1, "I like", " runn"), (N5, "私は", "映")]
)
def test_stopping_at_a_fragment_costs_the_rest(meter, learner, prefix, fragment):
    [begun] = meter.added_misses(prefix, [fragment], learner)
    [ended] = meter.added_misses(prefix + fragment, ["\n"], learner)
    assert begun + ended == pytest.approx(1)


@pytest.mark.parametrize(
    ("level", "word", "fragment"),
    [(Level.A1, "photosynthesis", " photosyn"), (Level.N5, "憂鬱", "憂")],
)
def test_the_learners_own_words_can_be_reached(meter, level, word, fragment):
    owners = [
        Learner(level, meter.index(level.language, [word])),
        Learner(level, allowed=frozenset([word])),
    ]
    assert meter.added_misses("", [fragment], Learner(level)) == [1]
    assert all(meter.added_misses("", [fragment], owner)[0] < 0.7 for owner in owners)


ENGLISH = "I you the cat went don't was built have inform ubiquitous Tom Nobbs runn 猫 12 , . **"
JAPANESE = (
    "私は 猫が 経済の 本を 食べました 影響します お名前は 読んでみる 田中さん 三つ 、 。 cute"
)
pieces = st.one_of(
    st.tuples(st.just(A1), st.lists(st.sampled_from([" " + word for word in ENGLISH.split()]))),
    st.tuples(st.just(N5), st.lists(st.sampled_from(JAPANESE.split()))),
)


@given(pieces)
def test_finished_text_costs_what_score_finds(meter, case):
    learner, words = case
    text = "".join(words)
    report = meter.score(text, learner)
    found = sum(word.missed for word in report.words)
    found += GRAMMAR_COST * sum(each.missed for each in report.grammar)
    assert meter.added_misses("", [text + "\n"], learner) == [found]


@given(pieces, st.integers(1, 4))
def test_no_way_of_cutting_a_text_into_tokens_dodges_a_miss(meter, case, step):
    learner, words = case
    text = "".join(words) + "\n"
    paid = sum(
        meter.added_misses(text[:at], [text[at : at + step]], learner)[0]
        for at in range(0, len(text), step)
    )
    assert paid >= sum(word.missed for word in meter.score(text, learner).words) - 1e-9
