"""Rewrite, on a scripted LLM with the real meter and lexicon."""

import asyncio
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onlevel.calls import rewrite_request
from onlevel.errors import InvalidArgument
from onlevel.v1.orchestrator_pb2 import RewriteProgress
from scripted import ScriptedLlm, orchestrator


def easier(sentence):
    return sentence.replace("purchase", "buy").replace("enormous", "big").replace("購入し", "買い")


async def pieces(text, script=easier, level="A1", resume=None):
    llm = (
        script
        if isinstance(script, ScriptedLlm)
        else ScriptedLlm("", **{"Copy": script, "文を": script})
    )
    request = rewrite_request(text, level, predictor="lexicon")
    request.resume.CopyFrom(resume or RewriteProgress())
    return [piece async for piece in orchestrator(llm).rewrite(request)]


async def rewritten(text, script=easier, level="A1"):
    return (await pieces(text, script, level))[-1].rewritten


CHAPTER = """# An enormous dog

- We purchase food.\r
2. It is good.

```
purchase(enormous)
```
  They purchase a parrot, and
the parrot is enormous.
"""


async def test_layout_and_code_stay_and_a_wrapped_sentence_is_rewritten_whole():
    result = await rewritten(CHAPTER)
    expected = easier(CHAPTER).replace("buy(big)", "purchase(enormous)").replace("and\n", "and ")
    assert result.text == expected
    assert result.tmr < result.original_tmr
    assert "bird" in next(word.gloss for word in result.hard_words if word.lemma == "parrot")


async def test_it_resumes_the_same_after_any_piece():
    *whole, last = await pieces(CHAPTER)
    done = RewriteProgress()
    for piece in whole:
        done.text += piece.text
        done.original += piece.original
        assert (await pieces(CHAPTER, resume=done))[-1].rewritten.text == last.rewritten.text
    with pytest.raises(InvalidArgument, match="resume"):
        await pieces("Another text.", resume=done)


async def test_an_easy_sentence_never_reaches_the_llm():
    llm = ScriptedLlm("It is something else.")
    assert ((await rewritten("I like my dog.", llm)).text, llm.prompts) == ("I like my dog.", [])


async def test_japanese():
    assert (await rewritten("本を購入しました。", level="N5")).text == "本を買いました。"


@pytest.mark.parametrize(
    ("original", "draft"),
    [
        ("Purchase it within three days.", "Buy it soon."),
        ("We purchase it in 3 days.", "We buy it in 3 weeks."),
        ("We purchase 12 eggs.", "We buy 12 or 13 eggs."),
        ("We purchase it from Clara.", "We buy it from her."),
        ("We do not purchase it.", "We do buy it."),
        ("We purchase it.", "We do not buy it."),
        ("We purchase one of the small dogs today.", "We buy one of the big dogs today."),
        ("We purchase it at https://a.example/b now.", "We buy it at https://a.example now."),
        ('"We purchase it," she said.', "We buy it, she said."),
        ("Do we purchase it?", "We buy it."),
    ],
)
async def test_a_draft_that_says_something_else_is_not_used(original, draft):
    assert (await rewritten(original, draft)).text == original


async def test_a_lost_word_is_put_back_and_the_llm_goes_on_from_it():
    script = "We buy it from{ her| Clara:-9} in a big shop."
    result = await rewritten("We purchase it from Clara in an enormous shop.", script)
    assert result.text == "We buy it from Clara in a big shop."


PARTS = [
    "We purchase it.",
    "Hi",
    "Is it enormous?",
    " ",
    "\n",
    "\r\n",
    "- ",
    "```",
    "猫。",
    "😀",
    "1.",
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_the_pieces_join_to_both_texts_and_the_paragraphs_stay(text):
    *found, last = asyncio.run(pieces(text))
    assert "".join(piece.original for piece in found) == text
    assert "".join(piece.text for piece in found) == last.rewritten.text
    assert len(re.split(r"\n\s*\n", text)) == len(re.split(r"\n\s*\n", last.rewritten.text))
