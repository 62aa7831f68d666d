"""What an app can put in a lesson: target words, grammar, another language, and JSON."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlevel import make_vocabulary
from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message
from onlevel.v1.orchestrator_pb2 import Progress
from onlevel_meter.levels import Language
from onlevel_orchestrator.context_window import ever_shorter
from onlevel_orchestrator.explanation import wanted_explanation
from scripted import QUESTION, ScriptedLlm, tutor


def practising(script):
    def word(message):
        return message.split("Word: ")[-1]

    return ScriptedLlm(
        script,
        **{
            "You are chatting with a learner. Say": lambda said: f"I like the {word(said)}.",
            "You are chatting with a learner. Ask": lambda said: f"Do you {word(said)} it?",
        },
    )


async def test_missing_target_words_get_a_sentence_each_wherever_the_reply_resumes():
    words = ["ladder", "parrot", "borrow"]
    generate = tutor(practising("They are parrots. They are red."), target_words=words)
    pieces, sent = await generate(), Progress()
    reply = pieces[-1].reply
    assert reply.text == "They are parrots. I like the ladder. Do you borrow it?"
    assert reply.used_target_words == words
    assert {"ladder", "parrot"} <= {word.lemma for word in reply.hard_words if word.gloss}
    for piece in pieces:
        assert sent.text + "".join(rest.text for rest in await generate(sent)) == reply.text
        sent.text += piece.text
        sent.token_ids.extend(piece.token_ids)


@pytest.mark.parametrize(("said", "is_prompted"), [("Why is it red?", False), ("I see it.", True)])
async def test_a_question_is_answered_without_the_target_words_in_view(said, is_prompted):
    llm = practising("It is a parrot.")
    reply = (await tutor(llm, said=said, target_words=["ladder"])())[-1].reply
    assert ("ladder" in llm.prompts[0][0], reply.used_target_words) == (is_prompted, ["ladder"])


async def test_words_that_the_conversation_has_not_had_come_first():
    words = ["ladder", "pillow", "towel", "borrow"]
    generate = tutor(practising("It is a parrot."), earlier="I have ladders.", target_words=words)
    assert (await generate())[-1].reply.used_target_words == words[1:]


async def test_a_sentence_without_its_target_word_is_left_out():
    llm = ScriptedLlm("It is a parrot.", **{"You are chatting": "I like cats."})
    reply = (await tutor(llm, target_words=["ladder"])())[-1].reply
    assert (reply.text, reply.used_target_words) == ("It is a parrot." + QUESTION, [])


async def test_a_target_word_must_be_a_word():
    with pytest.raises(InvalidArgument, match="target_words"):
        await tutor("Hi.", target_words=["?!"])()


async def test_hard_grammar_is_reported_unless_the_learner_knows_it():
    script = "食べてみます。"
    [hard] = (await tutor(script, level="N5", method="baseline")())[-1].reply.hard_grammar
    known = make_vocabulary([hard.name])
    reply = (await tutor(script, level="N5", method="baseline", vocabulary=known)())[-1].reply
    assert (hard.name, reply.hard_grammar, reply.tmr) == ("〜てみる", [], 0)


@pytest.mark.parametrize(
    ("target", "role", "text", "language"),
    [
        ("ja", "user", "What does 経済 mean? Answer in English.", "en"),
        ("ja", "user", "What is the difference between は and が?", "en"),
        ("ja", "user", "「経済」の意味を英語で説明してください。", "en"),
        ("ja", "system", "Explain grammar in English when asked.", "en"),
        ("en", "user", '¿Qué significa "borrow"? Explícalo en español.', "es"),
        ("en", "user", "borrowの意味を教えてください。", "ja"),
        ("ja", "user", "I like sushi very much.", None),
        ("ja", "user", "英語で仕事をしています。", None),
        ("ja", "system", "Never answer in English.", None),
        ("en", "user", 'What does "borrow" mean?', None),
        ("en", "user", "I read books in Spanish.", None),
    ],
)
def test_only_a_request_for_another_language_gets_one(target, role, text, language):
    explanation = wanted_explanation([Message(role=role, content=text)], Language(target))
    assert (explanation and explanation.language) == language


async def test_only_the_target_language_is_judged_in_an_explanation():
    script = "It means economy, as in 経済と政治."
    generate = tutor(script, said="What does 経済 mean? Answer in English.", level="N5")
    reply = (await generate())[-1].reply
    assert (reply.text, reply.explanation_language) == (script, "en")
    assert "政治" in {word.lemma for word in reply.hard_words}
    assert not any(word.lemma.isascii() for word in reply.words)


async def test_only_the_free_strings_of_a_json_reply_are_rewritten():
    hard, easy = "We purchase an enormous house.", "We buy a big house."
    schema = {"properties": {"fixed": {"const": hard}}}
    document = {"fixed": hard, "ubiquitous": [hard, "purchase"]}
    llm = ScriptedLlm(f"<{json.dumps(document)[1:-1]}>", **{"Copy each": easy})
    reply = (await tutor(llm, json_schema=schema)())[-1].reply
    assert json.loads(reply.text) == {"ubiquitous": [easy, "purchase"], "fixed": hard}
    assert "ubiquitous" not in {word.lemma for word in reply.words}


@pytest.mark.parametrize("level", ["A1", "N5"])
async def test_even_a_random_model_keeps_to_a_schema(tiny, level):
    properties = {
        "n": {"type": "integer", "minimum": 3, "maximum": 9},
        "色": {"enum": ["赤", "青"]},
    }
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    schema["additionalProperties"] = False
    for seed in range(3):
        reply = await tiny.reply("Hi", level, json_schema=schema, seed=seed, max_tokens=99)
        found = json.loads(reply.text)
        assert (found["n"] in range(3, 10), found["色"] in "赤青", len(found)) == (True, True, 2)


@pytest.mark.parametrize("schema", ["{", '{"type": "dog"}', '{"$ref": "other.json"}'])
async def test_a_bad_schema_is_refused_by_name(tiny, schema):
    with pytest.raises(InvalidArgument, match="json_schema"):
        await tiny.reply("Hi", json_schema=schema)


def conversation(lengths):
    turns = [
        Message(role=["user", "assistant"][n % 2], content=f"{n}".ljust(length))
        for n, length in enumerate(lengths)
    ]
    return [Message(role="system", content="Be Mia."), *turns]


@given(st.lists(st.integers(1, 500), min_size=1, max_size=41).filter(lambda each: len(each) % 2))
def test_dropping_turns_ends_with_the_system_message_and_the_last_turn(lengths):
    messages = conversation(lengths)
    windows = list(ever_shorter(messages))
    assert (windows[0], list(windows[-1])) == (messages, [messages[0], messages[-1]])
    assert all(window[1].role == "user" for window in windows)


def test_the_first_kept_turn_seldom_moves_so_the_prefix_cache_survives():
    def first_kept(turns):
        windows = ever_shorter(conversation([100] * turns))
        return next(window for window in windows if len(window) <= 60)[1].content

    assert len({first_kept(turns) for turns in range(61, 261, 2)}) <= 15
