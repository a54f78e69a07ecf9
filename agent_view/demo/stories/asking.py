"""Tasks that come to need the user: a question, an approval and a stall."""

from agent_view.demo.script import CHECK, Opening, Story, Turns, ask, edit, goal, read, search, shell, turn, write
from sessions.task import Options

_KEEP, _DROP = "Keep it as an alias", "Remove it"


def _login(_: Opening) -> Turns[str]:
    yield turn(
        "I will reproduce it with a test before I change anything.",
        goal(add=["Reproduce the bug", "Find the cause", "Keep the query", "Settle the old /signin route"], doing=1),
        read("shop/auth.py"),
        write(
            "tests/test_redirect.py",
            """
            from unittest import TestCase

            from shop.auth import login_url


            class RedirectTest(TestCase):
                def test_keeps_the_query(self):
                    self.assertIn("%3Fpage%3D2", login_url("/orders?page=2"))
            """,
        ),
        shell(CHECK),
        thinking="""The visitor comes back to the right page but without its filters, so the path survives and the
        query does not. Whatever builds the next parameter is the place to look.""",
    )
    yield turn(
        """
        Reproduced. `login_url` splits the address and keeps only its **path**:

        ```python
        login_url("/orders?page=2")  # /account/login?next=/orders
        ```

        The query has to travel inside `next`, quoted so that it stays one parameter.
        """,
        goal(done=[1, 2], doing=3, note="The query is lost in login_url, not after the log-in."),
        edit(
            "shop/auth.py",
            """    return f"{LOGIN}?next={quote(page.path, safe='/')}\"""",
            """    target = f"{page.path}?{page.query}" if page.query else page.path
    return f"{LOGIN}?next={quote(target, safe='/')}\"""",
        ),
        shell(CHECK),
    )
    yield turn("The tests pass. One more route leads here.", goal(done=[3], doing=4), search("/signin"))
    heard = yield turn(
        "Nothing in the code links to `/signin` any more, but old emails and bookmarks may.",
        ask("Keep the old /signin route as an alias?", [_KEEP, _DROP]),
    )
    if heard.result == _DROP:
        yield turn("Removing it.", edit("shop/auth.py", 'ALIASES = {"/signin": LOGIN}\n', ""), goal(done=[4]))
        return "The log-in redirect keeps the query string. The unused /signin alias is gone."
    aside = "" if heard.result == _KEEP else " A real model would weigh your words; I am scripted, so I play safe."
    yield turn(f"It stays.{aside}", goal(done=[4]))
    return "The log-in redirect keeps the query string. /signin stays as an alias."


def _price_list(_: Opening) -> Turns[str]:
    yield turn(
        "The price list is made from the catalogue, so I will change that and run its script.",
        edit("shop/catalogue.py", '"Enamel mug", 1400', '"Enamel mug", 1600'),
        goal(done=[1], doing=2),
    )
    heard = yield turn("", shell("python3 -m scripts.price_list"))
    if heard.result.startswith("The user did not allow"):
        yield turn("Then I will leave the list alone.", goal(skip=[2], reason="You did not allow its script to run."))
        return "The mug costs $16. The price list was not rebuilt."
    yield turn("", goal(done=[2]))
    return "The mug costs $16, in the catalogue and on the price list."


def _report(opening: Opening) -> Turns[str]:
    yield turn("", read("shop/report.py"))
    if "Approach:" not in opening.briefing:  # which a retry has
        yield turn("A cache might help. Or an index.")
        yield turn("Then again, the report could be built overnight.")
        yield turn("I am scripted to dither here, so that you can try Retry.")
    yield turn(
        "It goes through every order once for each order. One pass is enough.",
        edit(
            "shop/report.py",
            """    names = [order["customer"] for order in orders]
    return {
        name: sum(o["cents"] for o in orders if o["customer"] == name)
        for name in names
    }""",
            """    spend = {}
    for order in orders:
        name = order["customer"]
        spend[name] = spend.get(name, 0) + order["cents"]
    return spend""",
        ),
    )
    return "Spend by customer is added up in one pass over the orders."


LOGIN = Story(
    "Fix the login redirect\n\nAfter logging in, visitors land on the right page but lose their filters.",
    Options(check=CHECK),
    _login,
)
PRICE_LIST = Story(
    "Raise the mug's price to $16",
    Options(items=("Change the catalogue", "Rebuild the price list"), check="", permissions="ask"),
    _price_list,
)
REPORT = Story("Speed up the spend report", Options(check=CHECK), _report)
