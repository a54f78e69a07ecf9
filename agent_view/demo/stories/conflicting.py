"""Two tasks that each pass alone, and change the same line of the cart. The first has a reviewer."""

from agent_view.demo.script import CHECK, Opening, Story, Turns, edit, finish, goal, read, shell, turn, write
from sessions.task import Options

_CART = "shop/cart.py"
_SUBTOTAL = "        amount = self.subtotal()\n"
_LINES = "    lines: dict = field(default_factory=dict)\n"
_IMPORT = "from shop.catalogue import price_of\n"
OVERSIGHT = "PERCENT_OFF.get(code, 0)"  # which the reviewer finds


def _discounts(_: Opening) -> Turns[str]:
    yield turn("", goal(doing=1), read(_CART))
    yield turn(
        "Codes get a module of their own. The cart only needs to know the amount.",
        write(
            "shop/discounts.py",
            '''
            """Codes that take a share off the price."""

            PERCENT_OFF = {"WELCOME": 10, "STAFF": 25}


            def discount(code, cents):
                """Rounded down, and nothing for a code that we never gave out."""
                return cents * PERCENT_OFF.get(code, 0) // 100
            ''',
        ),
        goal(done=[1], doing=2),
    )
    yield turn(
        "",
        edit(_CART, _IMPORT, f"{_IMPORT}from shop.discounts import discount\n"),
        edit(_CART, _LINES, f'{_LINES}    code: str = ""\n'),
        edit(_CART, _SUBTOTAL, f"{_SUBTOTAL}        amount -= discount(self.code, self.subtotal())\n"),
        goal(done=[2], doing=3),
    )
    yield turn(
        "",
        write(
            "tests/test_discounts.py",
            """
            from unittest import TestCase

            from shop.cart import Cart


            class DiscountTest(TestCase):
                def test_takes_a_share_off(self):
                    self.assertEqual(Cart({"kettle": 1}, "WELCOME").total(), 5310)

                def test_ignores_a_made_up_code(self):
                    self.assertEqual(Cart({"kettle": 1}, "FREE").total(), 5900)
            """,
        ),
        shell(CHECK),
        goal(done=[3]),
    )
    summary = "A cart takes a discount code. Unknown codes change nothing."
    yield turn("", finish(summary))
    yield turn(
        "The tests passed, but the reviewer is right: people type codes by hand.",
        edit("shop/discounts.py", OVERSIGHT, "PERCENT_OFF.get(code.strip().upper(), 0)"),
        edit("tests/test_discounts.py", '"WELCOME"', '" welcome"'),
    )
    return summary


def _shipping(_: Opening) -> Turns[str]:
    yield turn("", goal(doing=1), read(_CART))
    yield turn(
        "Shipping goes by the subtotal, so that an empty cart stays free.",
        edit(_CART, _IMPORT, f"{_IMPORT}from shop.shipping import shipping\n"),
        edit(_CART, _SUBTOTAL, f"{_SUBTOTAL}        amount += shipping(self.subtotal())\n"),
        write(
            "shop/shipping.py",
            '''
            """What it costs to send an order."""

            FLAT_RATE, FREE_FROM = 495, 5000


            def shipping(cents):
                return FLAT_RATE if 0 < cents < FREE_FROM else 0
            ''',
        ),
        goal(done=[1], doing=2),
    )
    yield turn(
        "",
        write(
            "tests/test_shipping.py",
            """
            from unittest import TestCase

            from shop.shipping import shipping


            class ShippingTest(TestCase):
                def test_is_free_from_fifty_dollars(self):
                    self.assertEqual([shipping(n) for n in (0, 4999, 5000)], [0, 495, 0])
            """,
        ),
        goal(done=[2]),
    )
    return "Orders under $50 pay $4.95 for shipping."


DISCOUNTS = Story(
    "Accept discount codes",
    Options(items=("Define the codes", "Apply one to the cart", "Test both ways"), check=CHECK, review=True),
    _discounts,
)
SHIPPING = Story(
    "Charge shipping under $50", Options(items=("Add it to the total", "Test the threshold"), check=CHECK), _shipping
)
