"""Tasks about proof: one that the check turns back, and one that tests for a long time."""

from agent_view.demo.script import CHECK, Opening, Story, Turns, edit, finish, goal, read, shell, turn, write
from sessions.task import Options

_EXPORT = '''
    """Orders as CSV, for the accountants."""

    from shop.report import dollars

    COLUMNS = ("customer", "total")


    def to_csv(orders):
        rows = [(o["customer"], dollars(o["cents"])) for o in orders]
        return "".join(",".join(row) + "\\n" for row in [COLUMNS, *rows])
    '''
_EXPORT_TESTS = """
    from unittest import TestCase

    from shop.export import to_csv


    class ExportTest(TestCase):
        def test_starts_with_a_header(self):
            self.assertEqual(to_csv([]), "customer,total\\n")

        def test_quotes_a_comma(self):
            text = to_csv([{"customer": "Mugs, Inc.", "cents": 1400}])
            self.assertIn('"Mugs, Inc.",14.00', text)
    """
_FUZZER = '''
    """Fills carts at random, and checks that the total never goes wrong."""

    import random
    import sys
    import time

    from shop.cart import Cart
    from shop.catalogue import PRODUCTS

    random.seed(sys.argv[1])
    for batch in range(1, 41):
        for _ in range(50):
            cart = Cart()
            for sku in random.choices(list(PRODUCTS), k=5):
                cart.add(sku, random.randint(1, 9))
            assert cart.total() > 0, cart
        print(f"batch {batch:2}/40  {batch * 50:4} carts  ok", flush=True)
        time.sleep(1)
    '''
_SEEDS = 6


def _export(_: Opening) -> Turns[str]:
    yield turn("", goal(doing=1), read("shop/orders.py"), read("shop/report.py"))
    yield turn(
        "The summary line formats money on its own, and badly. I will give both one helper.",
        edit(
            "shop/report.py",
            'def summary(orders):\n    """One',
            'def dollars(cents):\n    return f"{cents // 100}.{cents % 100:02}"\n\n\ndef summary(orders):\n    """One',
        ),
        edit("shop/report.py", "{total / 100} in all", "${dollars(total)} in all"),
    )
    yield turn("", write("shop/export.py", _EXPORT), goal(done=[1], doing=2))
    yield turn(
        "",
        write("tests/test_export.py", _EXPORT_TESTS),
        goal(done=[2], skip=[3], reason="The shop has no way to send mail yet."),
    )
    yield turn("That should be everything.", finish("Orders export as CSV."))
    yield turn(
        """
        I spoke too soon, and the check caught it: a comma in a customer's name splits the column.
        Joining strings is not CSV, so I will let the `csv` module do the quoting.
        """,
        edit("shop/export.py", "from shop.report", "import csv\nimport io\n\nfrom shop.report"),
        edit(
            "shop/export.py",
            """    return "".join(",".join(row) + "\\n" for row in [COLUMNS, *rows])""",
            """    text = io.StringIO()
    csv.writer(text, lineterminator="\\n").writerows([COLUMNS, *rows])
    return text.getvalue()""",
        ),
        thinking="The test that fails is the one with a comma in the name. The test is right and my code is wrong.",
    )
    return "Orders export as CSV, with names quoted where needed. Money is formatted in one place."


def _fuzz(_: Opening) -> Turns[str]:
    seeds = range(1, _SEEDS + 1)
    yield turn(
        "",
        goal(add=["Write the fuzzer", *(f"Run seed {seed}" for seed in seeds)], doing=1),
        read("shop/cart.py"),
    )
    yield turn(
        """
        ## What could go wrong

        The cart has three parts, and each makes a promise that random input can test:

        | Part | Promise |
        | --- | --- |
        | `add` | Quantities of one product add up |
        | `subtotal` | Every line is counted once |
        | `total` | A full cart is never free |

        I will fill carts at random from **fixed seeds**, so that any failure can be played again.
        This takes a few minutes. Try steering me, or stopping me, while it runs.
        """,
        write("scripts/fuzz_cart.py", _FUZZER),
        thinking="Examples only cover the carts that someone thought of. Seeded random ones cover the rest.",
        slow=True,
    )
    for seed in seeds:
        news = f"Seed {seed - 1} found nothing in 2,000 carts. On to the next." if seed > 1 else ""
        yield turn(news, goal(done=[seed], doing=seed + 1), shell(f"python3 -m scripts.fuzz_cart {seed}"), slow=True)
    yield turn("", goal(done=[_SEEDS + 1]))
    return "Added a seeded fuzzer for the cart. It found no fault."


EXPORT = Story(
    "Add CSV export of orders",
    Options(items=("Write the exporter", "Test awkward names", "Email it every night"), check=CHECK),
    _export,
)
FUZZ = Story("Fuzz the cart's arithmetic", Options(check=CHECK), _fuzz)
