import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlevel_meter.levels import Language
from onlevel_predictor.encoder import Text
from onlevel_predictor.text_pairs import CONTEXT_CHARACTERS, text_pairs


@pytest.mark.parametrize(
    ("prefix", "candidate", "before", "after"),
    [
        ("Hi. I like", " cats", Text("I like"), Text("I like cats")),
        ("I like ", "cats", Text("I like"), Text("I like cats")),
        ("I like cats.", " They", Text(""), Text("They")),
        ("A list\n", "Cats", Text(""), Text("Cats")),
        ("I met Mr.", " Lee", Text("I met Mr."), Text("I met Mr. Lee")),
        ("猫が好きです。", "犬", Text(""), Text("犬")),
        ("I like ca", "", Text("I like ca"), Text("I like ca", ended=True)),
        ("I like ca", "\n", Text("I like ca"), Text("I like ca", ended=True)),
        ("I like", " it. Fine", Text("I like"), Text("I like it. Fine")),
        ("", "Hi", Text(""), Text("Hi")),
    ],
)
def test_a_candidate_is_judged_in_its_own_sentence(prefix, candidate, before, after):
    assert text_pairs(prefix, [candidate], Language.ENGLISH) == [(before, after)]


@given(st.text("a 猫。.\n", max_size=99), st.text("ab .\n", max_size=5), st.sampled_from(Language))
def test_context_is_bounded_and_shared_by_both_texts(prefix, candidate, language):
    [(before, after)] = text_pairs(prefix * 5, [candidate], language)
    assert len(before.characters) <= CONTEXT_CHARACTERS[language]
    assert after.characters.startswith(before.characters)


def test_an_endless_sentence_mostly_reuses_the_last_text():
    taken = [text_pairs("so" + " on" * n, [" on"], Language.ENGLISH)[0] for n in range(1000)]
    reused = sum(step.before == taken[n].after for n, step in enumerate(taken[1:]))
    assert reused > 900
