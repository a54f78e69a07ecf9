"""A task in plan mode, which sends out explorers before it proposes anything."""

from agent_view.demo.script import (
    CHECK,
    Opening,
    ScriptedCall,
    Story,
    Turns,
    goal,
    plan,
    read,
    search,
    shell,
    turn,
    until_approved,
    write,
)
from sessions.task import Options

_FINDINGS = {
    "How are orders stored?": (
        read("shop/orders.py"),
        "In one JSON file, which `place` reads and writes whole (shop/orders.py:16).",
    ),
    "What depends on the Orders class?": (
        search(r"\bOrders\b"),
        "Only tests/test_orders.py, through `place` and `all`. The report takes plain dictionaries.",
    ),
}
_PLAN = """
    ## Move orders to SQLite

    `place` rewrites the whole JSON file, so **two orders at once can lose one**.
    A table fixes that, and `sqlite3` comes with Python.

    ```sql
    CREATE TABLE orders (customer TEXT, cents INTEGER)
    ```

    - `Orders` keeps `all` and `place`, so no caller changes.
    - Old files are brought in once, by `import_json`.
    """
_STEPS = ("Keep orders in a table", "Import the old JSON file", "Run the tests")
_ORDERS = '''
    """Orders that were placed, kept in SQLite."""

    import json
    import sqlite3
    from pathlib import Path

    TABLE = "orders (customer TEXT, cents INTEGER)"


    class Orders:
        def __init__(self, path):
            self.db = sqlite3.connect(path, isolation_level=None)
            self.db.row_factory = sqlite3.Row
            self.db.execute(f"CREATE TABLE IF NOT EXISTS {TABLE}")

        def all(self):
            return [dict(row) for row in self.db.execute("SELECT * FROM orders")]

        def place(self, customer, cents):
            self.db.execute("INSERT INTO orders VALUES (?, ?)", (customer, cents))

        def import_json(self, path):
            for order in json.loads(Path(path).read_text()):
                self.place(**order)
    '''


def explore(question: str) -> Turns[None]:
    look, answer = _FINDINGS[question]
    yield turn("", look)
    while True:
        yield turn(answer)


def _sqlite(_: Opening) -> Turns[str]:
    yield turn(
        "Two things decide how large this is. I will have both looked into at once.",
        ScriptedCall("explore", {"questions": list(_FINDINGS)}),
        thinking="Changing storage is easy to get wrong, and I may only read until the plan is approved.",
    )
    heard = yield from until_approved("The change can stay inside one file.", plan(_PLAN, _STEPS))
    steps = [number for text, number in heard.open_items.items() if text in _STEPS]  # the user may have edited them
    yield turn("", write("shop/orders.py", _ORDERS), goal(done=steps[:-1]))
    yield turn("", shell(CHECK), goal(done=steps[-1:]))
    return "Orders are kept in SQLite. `import_json` brings in an old file."


SQLITE = Story("Move orders to SQLite", Options(plan=True, check=CHECK), _sqlite)
