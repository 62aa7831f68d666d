"""A vocabulary that differs from another by a few marks is built on it."""

import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wordfreq import top_n_list

from onlevel.errors import NotFound
from onlevel.vocabulary import by_id, make_vocabulary
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.vocabulary import Indexer
from onlevel_runtime import learners as module
from onlevel_runtime.learners import Learners

MARKABLE = ["negotiate", "negotiated", "negotiation", "give up", "to give up", "carbon", "passive"]
DECK = top_n_list("en", 600)
TEXT = "We negotiated, gave up carbon, and it was built."


@pytest.fixture(scope="module")
def deck(meter):
    return meter.index(Language.ENGLISH, DECK + MARKABLE[::2])


@settings(max_examples=25)
@given(st.sets(st.sampled_from(MARKABLE)), st.sets(st.sampled_from(MARKABLE), max_size=1))
def test_it_judges_as_a_fresh_index_does(meter, deck, known, unknown):
    shared = meter.index(Language.ENGLISH, DECK + list(known), unknown)
    reader = meter.reader(Language.ENGLISH)
    alone = Indexer().index(reader, Language.ENGLISH, DECK + list(known), is_known=True)
    assert shared.known.base is deck.known.base
    assert set(shared.known) == set(alone)
    one, other = (
        Learner(Level.A1, type(shared)(each, shared.unknown)) for each in (shared.known, alone)
    )
    assert meter.score(TEXT, one) == meter.score(TEXT, other)
    fragments = [" nego", " negotiati", " carb", " give u"]
    assert meter.added_misses("I", fragments, one) == meter.added_misses("I", fragments, other)


async def test_marks_add_little_memory_and_push_no_one_out(meter, monkeypatch):
    monkeypatch.setattr(module, "CACHED_WORDS", 10_000)
    learners, words = Learners(meter), top_n_list("en", 3000)
    other = make_vocabulary(["cat"])
    await learners.find(Level.A1, other)
    await learners.find(Level.A1, make_vocabulary(words))
    tracemalloc.start()
    for count in range(1, 11):
        marked = make_vocabulary(words[count:], words[:count])
        await learners.learner(Level.A1, marked)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 10 * 20_000
    await learners.find(Level.A1, by_id(other))
    _, found = await learners.find(Level.A1, by_id(marked))
    assert (found.id, sorted(found.known)) == (marked.id, sorted(marked.known))


async def test_the_least_recently_used_vocabulary_goes_first(meter, monkeypatch):
    monkeypatch.setattr(module, "CACHED_WORDS", 250)
    learners = Learners(meter)
    cat, dog, cow = (make_vocabulary([word]) for word in ("cat", "dog", "cow"))
    for vocabulary in (cat, dog, by_id(cat), cow, by_id(cat), by_id(cow)):
        await learners.learner(Level.A1, vocabulary)
    with pytest.raises(NotFound):
        await learners.learner(Level.A1, by_id(dog))
