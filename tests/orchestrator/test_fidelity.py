import pytest

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_orchestrator.fidelity import is_faithful
from onlevel_orchestrator.lesson import Lesson
from scripted import LEARNERS


@pytest.mark.parametrize(
    ("level", "old", "new", "expected"),
    [
        ("A1", "She is unhappy.", "She is not happy.", True),
        ("A1", "They lack water.", "They have no water.", True),
        ("A1", "Prices increase.", "Prices do not go up.", False),
        ("A1", "Stay inside.", "Do not stay in.", False),
        ("A1", "I understand it.", "I do not get it.", False),
        ("A1", "It is not enormous, and it is cheap.", "It is not big, and not cheap.", False),
        ("N5", "まず、寺が多数あります。", "お寺がたくさんありません。", False),
        ("N5", "非常に安いです。", "とても安くないです。", False),
        ("N5", "飲食は禁止です。", "食べてはいけません。", True),
    ],
)
def test_a_negation_is_added_only_to_spell_out_a_negative_word(level, old, new, expected):
    lesson = Lesson(LEARNERS.meter, Learner(Level(level)))
    assert is_faithful(lesson, old, new, key_words=set(), easy_share=0) == expected
