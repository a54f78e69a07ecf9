"""A lead and its three parts: one writes to the lead, one asks the user, and one waits for the other two."""

import re

from agent_view.demo.script import CHECK, Opening, ScriptedCall, Story, Turns, ask, goal, read, shell, turn, write
from sessions.task import Options

_NEVER, _YEARS = "Never", "After five years"
_WAIT = ScriptedCall("wait_for_tasks", {})
# In what a lead is told of its parts.
_STILL_OPEN = re.compile(r"\(item \d+\): (?!landed)")
_IN_TROUBLE = re.compile(r"\(item (\d+)\): in trouble")

_LEDGER = '''
    """What is left on each gift card. Money is in cents."""


    class Ledger(dict):
        def spend(self, code, cents):
            """Returns how much the card covered."""
            taken = min(self.get(code, 0), cents)
            self[code] = self.get(code, 0) - taken
            return taken
    '''
_EXPIRY = '''
    """How long a gift card lasts."""

    DAYS = {days}


    def has_expired(age_in_days):
        return DAYS is not None and age_in_days > DAYS
    '''
_CHECKOUT = '''
    """Paying with a gift card."""

    from shop.expiry import has_expired


    def left_to_pay(cents, ledger, code, age_in_days=0):
        return cents if has_expired(age_in_days) else cents - ledger.spend(code, cents)
    '''
_TEST = """
    from unittest import TestCase

    from shop.checkout import left_to_pay
    from shop.ledger import Ledger


    class GiftCardTest(TestCase):
        def test_a_card_is_spent_once(self):
            ledger = Ledger(GIFT=1000)
            self.assertEqual(left_to_pay(1400, ledger, "GIFT"), 400)
            self.assertEqual(left_to_pay(1400, ledger, "GIFT"), 1400)
    """


def _message(to: str, text: str) -> ScriptedCall:
    return ScriptedCall("send_message", {"to": to, "text": text})


def _ledger(_: Opening) -> Turns[str]:
    yield turn("", write("shop/ledger.py", _LEDGER))
    yield turn("", _message("lead", "spend() returns what the card covered, which can be less than was asked."))
    return "A ledger keeps each card's balance, and never lets it go below nothing."


def _expiry(_: Opening) -> Turns[str]:
    heard = yield turn("That is a matter of policy, not of code.", ask("When do gift cards expire?", [_NEVER, _YEARS]))
    expires = heard.result == _YEARS
    yield turn("", write("shop/expiry.py", _EXPIRY.format(days="5 * 365" if expires else None)))
    return "Cards expire after five years." if expires else "Cards never expire."


def _checkout(_: Opening) -> Turns[str]:
    yield turn("The other two parts have landed, so I start from their work.", read("shop/ledger.py"))
    yield turn("", write("shop/checkout.py", _CHECKOUT), write("tests/test_gift_cards.py", _TEST))
    return "A card pays what it can, and the visitor pays the rest."


_PARTS = {
    "ledger": (Story("Keep each card's balance", Options(), _ledger), []),
    "expiry": (Story("Decide when cards expire", Options(), _expiry), []),
    "checkout": (Story("Take cards as payment", Options(), _checkout), ["ledger", "expiry"]),
}
PARTS = tuple(story for story, _ in _PARTS.values())


def _lead(_: Opening) -> Turns[str]:
    split = [{"name": name, "prompt": story.prompt, "after": after} for name, (story, after) in _PARTS.items()]
    heard = yield turn(
        "Balances and expiry touch different files, so they can be built at once. The checkout needs both.",
        ScriptedCall("delegate", {"tasks": split}),
    )
    if "[From ledger" not in heard.told:
        yield turn("", _WAIT)
    yield turn("", _message("checkout", "A card may cover only some of an order. Charge the rest."))
    while _STILL_OPEN.search((heard := (yield turn("", _WAIT))).result):
        if troubled := [int(item) for item in _IN_TROUBLE.findall(heard.result)]:
            aside = "A real lead would repair or replace a part in trouble. I am scripted, so I go on without it."
            yield turn(aside, goal(skip=troubled, reason="Its part did not land."))
    yield turn("I will see that the parts fit together.", shell(CHECK))
    return "Visitors can pay with a gift card, in whole or in part."


GIFT_CARDS = Story("Add gift cards", Options(lead=True, check=CHECK), _lead)
