from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onlevel.errors import FailedPrecondition
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_meter.meter import Meter

PIECES = [
    "\0",
    "\ud800",
    "😀",
    "ﷺ",
    "㍿",
    "İ",
    "ß",
    "²",
    "ｶﾞ",
    "'",
    "’s",
    "n't",
    ".",
    "。",
    " ",
    "\n",
]
PIECES += ["お", "する", "勉強", "漢字(かんじ)", "てみる", "ー", "/", "was", "built", "1,", "<b>"]
PIECES += [
    "0",
    "٠",
    "何",
    "十",
    "分",
    "日",
    "さん",
    "くん",
    "ほんを",
    "さんじ",
    "もた",
    "に ",
    "いく",
]
PIECES += ["<rt>", "[あ]", "&shy;", "&#0;", "ﬁ", "-\n", "sb", "〜", "Mr X"]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=30).map("".join)


@settings(max_examples=300)
@given(texts, texts, st.sampled_from([Level.N5, Level.A1]))
def test_any_text_gives_ordered_spans_and_costs(meter, text, other, level):
    learner = Learner(level, meter.index(level.language, [other], [text]))
    report = meter.score(text, learner)
    edges = [0, *(edge for word in report.words for edge in word[:2]), len(text)]
    assert edges == sorted(edges)
    assert all(0 <= each.start < each.end <= len(text) for each in report.words + report.grammar)
    assert 0 <= report.tmr <= 1
    assert all(0 <= cost < 1000 for cost in meter.added_misses(text, [other, ""], learner))


@pytest.mark.parametrize(
    ("sentence", "level"), [("経済の本を読んでみました。", Level.N5), ("It was built. ", Level.A1)]
)
def test_a_text_past_sudachis_limit_reads_like_its_sentences(meter, sentence, level):
    one, many = (meter.score(sentence * copies, Learner(level)) for copies in (1, 3000))
    assert len(many.words) == 3000 * len(one.words)
    assert many.words[-1].start == 2999 * len(sentence) + one.words[-1].start
    assert many.grammar[-1].end == 2999 * len(sentence) + one.grammar[-1].end
    assert (many.tmr, many.difficulty) == pytest.approx((one.tmr, one.difficulty))


@pytest.mark.parametrize("character", ["ﷺ", "𠮷", "猫"])
def test_a_long_text_without_a_break(meter, character):
    assert meter.score(character * 20_000, Learner(Level.N5)).words[-1].end == 20_000


def test_threads_share_one_meter(meter):
    texts = [f"{count}人で経済について話しています。" * 50 for count in range(40)]
    fresh, learner = Meter(), Learner(Level.N5)
    with ThreadPoolExecutor(8) as pool:
        reports = list(pool.map(lambda text: fresh.score(text, learner), texts))
    assert reports == [meter.score(text, learner) for text in texts]


@pytest.mark.skipif(bool(find_spec("sudachidict_full")), reason="the full dictionary is installed")
def test_a_missing_dictionary_names_the_extra():
    with pytest.raises(FailedPrecondition, match=r"onlevel\[full-dictionary\]"):
        Meter("full").score("猫", Learner(Level.N5))
