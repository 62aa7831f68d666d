import pytest

from onlevel_meter.levels import Level
from onlevel_orchestrator.run_ons import price_of_run_on

LONG = "We went to the big park near my school with all of my friends"


@pytest.mark.parametrize(
    ("level", "text", "addition", "free"),
    [
        ("A1", LONG, " and", False),
        ("A1", LONG, ",", False),
        ("A1", LONG, ".", True),
        ("A1", LONG, " android", True),
        ("A1", f"{LONG} at 1", ",", True),
        ("A1", f"{LONG}. We ran", " and", True),
        ("A2", LONG, " and", True),
        ("C1", LONG * 9, " and", True),
        ("N5", "きのうは友だちといっしょに近くの公園へ行って", "、", False),
        ("N5", "きのうは", "、", True),
    ],
)
def test_only_a_sentence_long_for_its_level_pays_to_go_on(level, text, addition, free):
    assert (price_of_run_on(text, addition, Level(level)) == 0) == free
