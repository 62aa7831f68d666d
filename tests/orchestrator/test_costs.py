from onlevel_orchestrator.costs import Candidates, broken_character


async def test_only_a_broken_character_costs_more_than_a_hard_word():
    *whole, broken = await broken_character(
        Candidates("a", ["綺", "", None, "\ufffda"], None, None)
    )
    assert whole == [0, 0, 0]
    assert broken > 1
