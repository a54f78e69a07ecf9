"""The demo's tasks, in the order in which they start."""

from agent_view.demo.stories.asking import LOGIN, PRICE_LIST, REPORT
from agent_view.demo.stories.attempts import SEARCH
from agent_view.demo.stories.conflicting import DISCOUNTS, SHIPPING
from agent_view.demo.stories.planned import SQLITE
from agent_view.demo.stories.proving import EXPORT, FUZZ
from agent_view.demo.stories.team import GIFT_CARDS

STORIES = (LOGIN, FUZZ, EXPORT, SQLITE, DISCOUNTS, SHIPPING, PRICE_LIST, SEARCH, REPORT, GIFT_CARDS)
