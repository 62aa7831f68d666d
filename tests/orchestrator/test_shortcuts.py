import pytest

from onlevel_orchestrator.shortcuts import price_of_shortcut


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
