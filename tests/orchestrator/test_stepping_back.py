"""The decoding loop, on scripted candidates: a word that ends in "!" is hard."""

import pytest

from onlevel.v1.llm_pb2 import DecodeResponse
from onlevel.v1.orchestrator_pb2 import Cost
from onlevel_meter.levels import Level
from onlevel_orchestrator.decoding import Decoder
from onlevel_orchestrator.options import Options
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.top_k import TopKStream


class Script:
    """Both the LLM and the predictor. By the last token, each candidate and its logit."""

    def __init__(self, offers):
        self.offers = offers
        self.tokens = ["", *dict.fromkeys(token for top_k in offers.values() for token in top_k)]

    async def candidates(self, reply_ids, reply_text):
        top_k = self.offers.get(self.tokens[reply_ids[-1]] if reply_ids else "", {"": 0})
        return DecodeResponse(
            token_ids=map(self.tokens.index, top_k),
            logits=top_k.values(),
            token_bytes=map(str.encode, top_k),
            max_reply_tokens=10,
        )

    async def score(self, _, tokens):
        return [token.endswith(b"!") for token in tokens]


async def write(offers, **options):
    script, options = Script(offers), Options(Level.A1, temperature=0, **options)
    llm = TopKStream(script, Cost())
    prefixes = [each async for each in Decoder(llm, options).decode(Prefix(), 0, script.score)]
    return prefixes[-1].text, llm.usage.llm_steps


def forced(token):
    return {token: 0, " nonsense": -20}


@pytest.mark.parametrize("strength", [0.5, 0.8, 0.95])
async def test_a_token_that_leads_only_to_a_hard_word_is_replaced(strength):
    offers = {
        "": {" molten": 0, " hot": -0.5},
        " molten": forced(" lava!"),
        " hot": forced(" rock"),
    }
    assert await write(offers, fusion_lambda=strength) == (" hot rock", 4)


async def test_a_dead_end_stays_when_the_other_ways_cost_more():
    offers = {"": {" molten": 0, " hot": -5}, " molten": forced(" lava!")}
    assert await write(offers) == (" molten lava!", 3)


async def test_when_every_way_is_a_dead_end_the_likeliest_is_kept():
    ways = {f" way{n}": -n / 10 for n in range(9)}
    text, steps = await write({"": ways} | dict.fromkeys(ways, forced(" lava!")))
    assert (text, steps) == (" way0 lava!", 5)


async def test_a_replacement_is_also_judged_by_what_follows_it():
    offers = {"": {" a": 0, " b": -2}, " a": forced(" lava!"), " b": {" ash!": 0, " dust": -1.5}}
    assert (await write(offers))[0] == " a lava!"


async def test_a_word_in_pieces_is_taken_back_whole():
    offers = {"": {" vol": 0, " hill": -1}, " vol": forced("ca"), "ca": forced("no!")}
    assert (await write(offers))[0] == " hill"
