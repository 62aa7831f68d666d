import pytest

from onlevel_orchestrator.asking import Asks

MESSAGES = {
    Asks.NOTHING: ["I lost my phone.", "Hello!", "いつも朝ごはんを食べます。"],
    Asks.FACT: [
        "what is wine made from",
        "How many legs has a spider?",
        "Tell me the capital of Peru.",
        "I want to know the capital of Peru.",
        "ラオスの立法府は何院制",
    ],
    Asks.REASON: ["Why is the sea salty?", "どうして空は青いですか。"],
    Asks.OPEN_QUESTION: ["How do I make friends?", "Tell me about Peru.", "温泉について教えて"],
}


@pytest.mark.parametrize(
    ("message", "asks"), [(text, asks) for asks, texts in MESSAGES.items() for text in texts]
)
def test_a_message_is_sorted_by_what_it_asks_for(message, asks):
    assert Asks.in_(message) is asks
