import pytest

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Vocabulary
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_meter.levels import Level
from onlevel_meter.meter import Meter
from onlevel_predictor.service import PredictorService
from onlevel_runtime.learners import Learners
from onlevel_runtime.scores import FLOOR, HARD_WORD
from onlevel_settings.predictor import PredictorSettings


@pytest.fixture(scope="module")
def scores(serve):
    service = serve()

    async def predict(predictor, prefix, candidates, level="A1", **fields):
        request = PredictRequest(
            level=level, predictor=predictor, prefix=prefix, candidates=candidates, **fields
        )
        return list((await service.predict(request)).scores)

    return predict


@pytest.fixture(params=["lexicon", "modernbert", "both"])
def predictor(request):
    return request.param


def harmless(score):
    return score > HARD_WORD / 2


def hard(score):
    return FLOOR <= score < HARD_WORD * 0.7


async def test_a_hard_word_costs_and_an_easy_one_does_not(scores, predictor):
    easy, difficult, end = await scores(predictor, "It is very", [" good", " ambiguous", ""])
    assert harmless(easy)
    assert hard(difficult)
    assert harmless(end)


@pytest.fixture(scope="module")
def with_own_lists():
    lists = {Level.A1: {"ambiguous": "", "very": ""}, Level.B2: {"beautiful": ""}}
    return PredictorService(PredictorSettings(), Learners(Meter(lists=lists)))


async def test_an_operators_lists_take_the_place_of_the_built_in_levels(with_own_lists, predictor):
    candidates = [" ambiguous.", " beautiful."]
    request = PredictRequest(
        level="A1", predictor=predictor, prefix="It is very", candidates=candidates
    )
    taught, untaught = (await with_own_lists.predict(request)).scores
    assert harmless(taught)
    assert hard(untaught)


async def test_one_hard_word_does_not_switch_control_off(scores, predictor):
    easy, difficult = await scores(predictor, "It is an ambiguous", [" book", " hypothesis"])
    assert harmless(easy)
    assert hard(difficult)


@pytest.mark.parametrize("leaving", [" and", ""])
async def test_a_fragment_pays_for_being_left_as_a_non_word(scores, predictor, leaving):
    fragments = [
        " breakf",
        " importa",
        " kitch",
        " beauti",
        " stude",
        " yesterd",
        " hospi",
        " umbr",
    ]
    starts = await scores(predictor, "I like the", fragments)
    caught = 0
    for fragment, start in zip(fragments, starts, strict=True):
        [left] = await scores(predictor, "I like the" + fragment, [leaving])
        caught += hard(max(start + left, FLOOR))
    # A classifier has only seen so many fragments; the lexicon is exact.
    assert caught >= len(fragments) * (0.75 if predictor == "modernbert" else 1)


async def test_a_new_sentence_is_free_to_start_but_is_controlled(scores, predictor):
    easy, difficult = await scores(predictor, "I like cats.", [" I", " Nevertheless"])
    assert harmless(easy)
    assert hard(difficult)


async def test_the_same_word_is_free_at_its_own_level(scores, predictor):
    [beginner] = await scores(predictor, "We must help the", [" government"], "A1")
    [advanced] = await scores(predictor, "We must help the", [" government"], "b2")
    assert hard(beginner)
    assert harmless(advanced)


async def test_japanese(scores, predictor):
    easy, difficult = await scores(predictor, "はい。私は", ["毎日", "官僚"], "N5")
    assert harmless(easy)
    assert hard(difficult)
    particle, second = await scores(predictor, "私は経済", ["の", "政策"], "N5")
    assert harmless(particle)
    assert hard(second)


@pytest.mark.parametrize(
    "own", [{"vocabulary": Vocabulary(known=["ambiguous"])}, {"allowed_lemmas": ["ambiguous"]}]
)
async def test_the_learners_own_words_are_free(scores, predictor, own):
    known, other = await scores(predictor, "It is very", [" ambiguous", " meticulous"], **own)
    assert harmless(known)
    assert hard(other)


@pytest.mark.parametrize(
    ("arguments", "fields", "field"),
    [
        (("lexicon", "", ["a"], "Z9"), {}, "level"),
        (("oracle", "", ["a"]), {}, "predictor"),
        (("both", "", ["a"]), {"raw_logits": True}, "predictor"),
        (("lexicon", "", []), {}, "candidates"),
        (("lexicon", "", ["a"] * 257), {}, "candidates"),
        (("lexicon", "a" * 4097, ["a"]), {}, "prefix"),
    ],
)
async def test_a_bad_request_names_its_field(scores, arguments, fields, field):
    with pytest.raises(InvalidArgument, match=f"^{field}"):
        await scores(*arguments, **fields)
