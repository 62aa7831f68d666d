import pytest

from onlevel.v1.common_pb2 import Message
from onlevel_orchestrator.shortcuts import latest_replies, price_of_shortcut


@pytest.mark.parametrize(
    ("text", "addition", "free"),
    [
        ("It is very,", " very", True),
        ("It is big, big,", " big", False),
        ("It costs 100000", "0", True),
        ("いろい", "ろ", True),
        ("猫です。猫です", "。", False),
        ("Music can make us happy and sad. Yes. Music can make us happy and", " sad", False),
        ("Music can make us happy and sad. Yes. Music can", " make", True),
        ("Hello", "\ufffd", False),
    ],
)
def test_going_in_circles_has_a_price(text, addition, free):
    assert (price_of_shortcut(text, addition) == 0) == free


def test_ending_is_free_after_two_sentences():
    none, one, two = (price_of_shortcut(text, "") for text in ("", "Yes.", "Yes. And you?"))
    assert none == one < two == 0


def test_an_earlier_reply_is_not_said_again_but_the_learners_words_may_be():
    said = "I like to go for a long walk in the park"
    prices = {
        role: price_of_shortcut(
            said[:-5], " park", latest_replies([Message(role=role, content=said)])
        )
        for role in ("assistant", "user")
    }
    assert prices["assistant"] < prices["user"] == 0
