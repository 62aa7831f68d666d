import pytest

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Vocabulary
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_predictor.service import FLOOR


@pytest.fixture(scope="module")
def scores(serve):
    service = serve()

    async def predict(predictor, prefix, candidates, level="A1", **fields):
        request = PredictRequest(
            level=level, predictor=predictor, prefix=prefix, candidates=candidates, **fields
        )
        return list((await service.predict(request)).scores)

    return predict


@pytest.fixture(params=["lexicon"])
def predictor(request):
    return request.param


def harmless(score):
    return score > FLOOR / 8


def hard(score):
    return FLOOR <= score < FLOOR * 0.7


async def test_a_hard_word_costs_and_an_easy_one_does_not(scores, predictor):
    easy, difficult, end = await scores(predictor, "It is very", [" good", " ambiguous", ""])
    assert harmless(easy)
    assert hard(difficult)
    assert harmless(end)


async def test_one_hard_word_does_not_switch_control_off(scores, predictor):
    easy, difficult = await scores(predictor, "It is an ambiguous", [" book", " hypothesis"])
    assert harmless(easy)
    assert hard(difficult)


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
