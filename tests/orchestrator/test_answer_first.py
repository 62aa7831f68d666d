"""The default search, on a scripted LLM with the real meter and lexicon."""

import pytest

from onlevel import make_vocabulary
from onlevel.calls import generate_request
from onlevel.v1.orchestrator_pb2 import Progress
from onlevel_host.assembly import Services
from onlevel_settings import load_settings
from scripted import LEARNERS, QUESTION, ScriptedLlm, tutor

CASES = {
    "examples that may answer the question stay": (
        "Pandas eat fresh leaves, like bamboo.",
        {"said": "What do pandas eat?"},
        "Pandas eat fresh leaves, like bamboo.",
    ),
    "the answer is reworded, with fusion": (
        "I think that my house is{ enormous| big:-4}.",
        {"reworded": "I think that my house is{ huge| big:-1}."},
        "I think that my house is big.",
    ),
    "a rewording must be likely as an answer too": (
        "Wash it until the water is{ clear| white:-6}.",
        {"reworded": "Wash it until the water is white."},
        "Wash it until the water is clear.",
    ),
    "a rewording is never forced into an unlikely word": (
        "I think that my house is{ enormous| red:-4}.",
        {"reworded": "I think that my house is{ huge| red:-2.5}."},
        "I think that my house is enormous.",
    ),
    "a rewording must keep the noun that answers a question": (
        "My new pet is a{ parrot| bird:-1}.",
        {"said": "What is your new pet?", "gist": "", "reworded": "My new pet is a bird."},
        "My new pet is a parrot.",
    ),
    "a rewording must keep the app's facts": (
        "The soup is very{ spicy| hot:-1}.",
        {"system": "The soup is spicy.", "reworded": "The soup is very hot."},
        "The soup is very spicy.",
    ),
    "a rewording must keep the words of the app's passage": (
        "They did it in a{ global| big:-1} way.",
        {
            "system": "Researchers utilise global satellite measurements of vegetation radiance.",
            "reworded": "They did it in a big way.",
        },
        "They did it in a global way.",
    ),
    "a rewording must keep a negation": (
        "That food is{ definitely| really:-1} not good.",
        {"reworded": "That food is really very good."},
        "That food is definitely not good.",
    ),
    "a rewording must keep the numbers": (
        "You should{ purchase| buy:-1} 3 books.",
        {"reworded": "You should buy 4 books."},
        "You should purchase 3 books.",
    ),
    "a rewording must keep most of the easy words": (
        "You should{ purchase| buy:-1} bread and milk today.",
        {"reworded": "You should buy food."},
        "You should purchase bread and milk today.",
    ),
    "the answer is never traded for an easy word": (
        "It is a{ parrot| cat:-0.1}.",
        {},
        "It is a parrot.",
    ),
    "fusion at every token does trade it": (
        "It is a{ parrot| cat:-0.1}.",
        {"preset": "tokenwise"},
        "It is a cat.",
    ),
    "a reply to the app's own prompt is controlled, but never cut short": (
        "It is a parrot. Parrots eat seeds. They are{ enormous| big:-0.5}.",
        {"tutor_prompt": False},
        "It is a parrot. Parrots eat seeds. They are big.",
    ),
    "a hard aside is cut": (
        "It is wax, which is a flammable substance.",
        {"gist": "wax"},
        "It is wax.",
    ),
    "an easy aside stays": ("It is wax, which is white.", {}, "It is wax, which is white."),
    "a condition stays": (
        "Eat the mushroom, unless it is poisonous.",
        {},
        "Eat the mushroom, unless it is poisonous.",
    ),
    "an aside with the app's fact stays": (
        "It has a sauce, which contains peanuts.",
        {"system": "The sauce contains peanuts."},
        "It has a sauce, which contains peanuts.",
    ),
    "a sentence can be repeated word for word": (
        "It is wax, which is a flammable substance.",
        {"earlier": "It is wax, which is a flammable substance."},
        "It is wax, which is a flammable substance.",
    ),
    "a later fact is waited for": (
        "It has peanuts. They are nutritious. Beware of the shrimp. Allergies are unpleasant.",
        {"system": "The soup has peanuts and shrimp."},
        f"It has peanuts. They are nutritious. Beware of the shrimp.{QUESTION}",
    ),
    "a long list of the app's is all facts": (
        "It has celery. It contains lentils.",
        {"system": "The curry contains coconut, cashews, mustard, celery, sesame and lentils."},
        "It has celery. It contains lentils.",
    ),
    "a passage's list is not waited for if the gist is elsewhere": (
        "The bridge had corrosion. It carried wool and timber.",
        {
            "said": "What broke the bridge?",
            "gist": "corrosion",
            "system": "Corrosion weakened the ancient structure, which carried wool and timber.",
        },
        f"The bridge had corrosion.{QUESTION}",
    ),
    "but it is if the gist is one of its items": (
        "The curry has celery. It also has lentils. It is nutritious.",
        {
            "said": "What is in the curry?",
            "gist": "celery",
            "system": "The curry contains coconut, cashews, mustard, celery, sesame and lentils.",
        },
        f"The curry has celery. It also has lentils.{QUESTION}",
    ),
    "a preamble is not the answer": (
        "I am your tutor. Pandas live in forests. They eat bamboo. It is nutritious.",
        {"said": "What do pandas eat?"},
        f"I am your tutor. Pandas live in forests. They eat bamboo.{QUESTION}",
    ),
    "the gist is waited for": (
        "The owner repairs pipes. It is tricky. Plumbers help. They are artisans.",
        {"said": "Who repairs pipes?", "gist": "a plumber"},
        f"The owner repairs pipes. It is tricky. Plumbers help.{QUESTION}",
    ),
    "a gist that never comes adds nothing": (
        "The owner repairs pipes. It is tricky. Plumbers help. They are artisans.",
        {"said": "Who repairs pipes?", "gist": "a dentist"},
        f"The owner repairs pipes.{QUESTION}",
    ),
    "the answer ends at its gist": (
        "It is late because of a flood. The tracks are slippery.",
        {"said": "Why is it late?", "gist": "a flood"},
        f"It is late because of a flood.{QUESTION}",
    ),
    "a rewording must keep the gist": (
        "You can hear that it is very{ loud| big:-1}.",
        {"gist": "loud", "reworded": "You can hear that it is very big."},
        "You can hear that it is very loud.",
    ),
    "examples after the gist are an aside": (
        "Squirrels eat seeds, such as acorns.",
        {"said": "What do squirrels eat?", "gist": "seeds"},
        "Squirrels eat seeds.",
    ),
    "an open question gets a second sentence, even a hard one": (
        "An engine is a device. It burns fuel. Pistons transmit the force.",
        {"said": "How does an engine work?"},
        f"An engine is a device. It burns fuel.{QUESTION}",
    ),
    "a bare greeting gets one too": (
        "Hello! Nice to encounter you. Greetings are customary.",
        {"said": "Hi."},
        f"Hello! Nice to encounter you.{QUESTION}",
    ),
    "small talk needs no answer, however long it is": (
        "That is nice. Lions are predators.",
        {"said": "I went to the zoo. I saw a lion. It was big."},
        f"That is nice.{QUESTION}",
    ),
    "the search goes back as far as it must": (
        "It is a parrot.{ Predators| They:-1} are good.",
        {},
        f"It is a parrot. They are good.{QUESTION}",
    ),
    "a question ends the elaboration": (
        "It is a parrot. Is it big? It is red.",
        {"system": "Be Mia."},
        "It is a parrot. Is it big?",
    ),
    "above the beginners' levels, an easy reply is the LLM's own": (
        "It is a parrot. Is it big? It is red.",
        {"level": "B2"},
        "It is a parrot. Is it big? It is red.",
    ),
    "a passage is waited for until the reply draws on it": (
        "The bridge had a flaw. It was corrosion. Inspection was inadequate.",
        {
            "said": "What broke the bridge?",
            "system": "The committee attributed it to corrosion, despite inadequate inspection.",
        },
        f"The bridge had a flaw. It was corrosion.{QUESTION}",
    ),
    "an explanation has two sentences": (
        "The red is iron. It reacts with oxygen. This is corrosion.",
        {"said": "Say why it is red."},
        f"The red is iron. It reacts with oxygen.{QUESTION}",
    ),
    "the reply to a long message is never cut short": (
        "It is a parrot. Parrots eat seeds. They are{ enormous| big:-0.5}.",
        {"said": "I saw a bird. It was red. Name it."},
        "It is a parrot. Parrots eat seeds. They are big.",
    ),
    "a list that the elaboration begins is finished": (
        "It is a parrot. It has:\n- feathers\n- claws",
        {},
        "It is a parrot. It has:\n- feathers\n- claws",
    ),
    "a bracket is closed": (
        '[\n"parrot",\n"ostrich"\n]',
        {},
        '[\n"parrot",\n"ostrich"\n]',
    ),
    "a list is not cut short": (
        "You need:\n- flour\n- yeast\n- margarine",
        {},
        "You need:\n- flour\n- yeast\n- margarine",
    ),
    "a number is not cut at its point": (
        "A parrot is 3.5 kilograms.",
        {},
        "A parrot is 3.5 kilograms.",
    ),
    "the elaboration is controlled": (
        "It is a parrot. Parrots are{ enormous| big:-0.5}.",
        {},
        f"It is a parrot. Parrots are big.{QUESTION}",
    ),
    "a forced word abandons its sentence": (
        "It is a parrot. Parrots eat{ seeds| cars:-2.5}.",
        {},
        f"It is a parrot.{QUESTION}",
    ),
    "a doubled word is no fault": (
        "It is a parrot. It had had a good day.",
        {},
        f"It is a parrot. It had had a good day.{QUESTION}",
    ),
    "half an elaboration is not sent": (
        "It is a parrot. It is very big and very nice.",
        {"max_tokens": 8},
        "It is a parrot.",
    ),
    "a stop string between sentences ends the reply": (
        "It is a parrot.\nIt is big.",
        {"stop": ["\n"]},
        "It is a parrot.",
    ),
    "a stop string is not sent in the question either": (
        "It is a parrot. Parrots eat seeds.",
        {"stop": [". Do"]},
        "It is a parrot.",
    ),
    "a marked word is avoided after the answer": (
        "It is a parrot. It likes{ rain| water:-0.5}.",
        {"vocabulary": make_vocabulary(unknown=["rain"])},
        f"It is a parrot. It likes water.{QUESTION}",
    ),
    "a Japanese answer without its gist has two sentences": (
        "紙は植物から作ります。木材の繊維です。",
        {"level": "N5", "said": "紙は何から作りますか。"},
        "紙は植物から作ります。木材の繊維です。",
    ),
    "and with it, one": (
        "紙は植物から作ります。木材の繊維です。",
        {"level": "N5", "said": "紙は何から作りますか。", "gist": "植物"},
        "紙は植物から作ります。",
    ),
    "a Japanese elaboration does not agree with itself": (
        "紙は植物から作ります。そうですね。",
        {"level": "N5", "said": "紙は何から作りますか。", "gist": "植物"},
        "紙は植物から作ります。",
    ),
    "nor ask bluntly": (
        "紙は植物から作ります。紙を使うのか？",
        {"level": "N5", "said": "紙は何から作りますか。", "gist": "植物"},
        "紙は植物から作ります。",
    ),
    "in Japanese too, a later fact is waited for": (
        "ご質問に感謝します。スープには落花生があります。",
        {"level": "N5", "said": "何ですか。", "system": "スープに落花生があります。"},
        "ご質問に感謝します。スープには落花生があります。",
    ),
}


@pytest.mark.parametrize(("script", "request_", "expected"), CASES.values(), ids=CASES)
async def test_the_reply_is_the_same_wherever_it_is_resumed(script, request_, expected):
    generate = tutor(script, **request_)
    pieces = await generate()
    assert pieces[-1].reply.text == expected
    sent = Progress()
    for piece in pieces:
        assert sent.text + "".join(rest.text for rest in await generate(sent)) == expected
        sent.text += piece.text
        sent.token_ids.extend(piece.token_ids)


async def test_the_answer_streams_before_its_sentence_is_over():
    pieces = await tutor("It is a very big and very old parrot.")()
    assert [piece.text for piece in pieces[:3]] == ["It", " is", " a"]


async def test_every_hard_word_has_a_meaning_and_the_models_are_marked():
    reply = (await tutor("The parrot eats a zorblat.")())[-1].reply
    parrot, zorblat = reply.hard_words
    assert ("bird" in parrot.gloss, parrot.gloss_from_model) == (True, False)
    assert (zorblat.gloss, zorblat.gloss_from_model) == ("a made-up thing", True)


@pytest.mark.parametrize(
    ("tutor_prompt", "expected"),
    [(None, 'Teach a beginner at A1, as in {"a": 1}.\n\nBe Mia.'), (False, "Be Mia.")],
)
async def test_the_tutor_prompt_can_be_reworded_or_left_out(tutor_prompt, expected):
    wording = {"en": 'Teach {reader} at {level}, as in {"a": 1}.'}
    services = Services(load_settings(tutor_prompts=wording))
    vars(services).update(llm=(llm := ScriptedLlm("Hello.")), learners=LEARNERS)
    messages = [{"role": "system", "content": "Be Mia."}, {"role": "user", "content": "Hi"}]
    request = generate_request(messages, "A1", predictor="lexicon", tutor_prompt=tutor_prompt)
    assert [piece async for piece in services.orchestrator.generate(request)][-1].reply.text
    assert llm.prompts[0] == [expected, "Hi"]
