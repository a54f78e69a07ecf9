from agent_view.demo.guide import next_hint
from agent_view.demo.stories import DISCOUNTS, GIFT_CARDS, LOGIN, SEARCH, SHIPPING, STORIES
from goals import Goal
from tests.support.made_teams import made


def test_the_guide_follows_the_user_to_the_end_and_fits_a_small_terminal():
    states = dict.fromkeys((story.prompt for story in STORIES), "running")

    def hint():
        return next_hint(made("id", "", goal=Goal(objective=prompt), state=state) for prompt, state in states.items())

    shown = [hint().plain]
    for story, state in [
        *((LOGIN, "done"), (GIFT_CARDS, "done"), (SHIPPING, "discarded")),
        *((DISCOUNTS, "merged"), (GIFT_CARDS, "merged"), (SEARCH, "merged")),
    ]:
        states[story.prompt] = state
        shown.append(hint().plain)
    assert [line.split()[0] for line in shown] == ["1/6", "2/6", "3/6", "3/6", "5/6", "6/6", "That"]
    assert max(map(len, shown)) <= 78
