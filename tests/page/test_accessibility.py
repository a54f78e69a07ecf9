"""The page can be used with a keyboard alone, and with a screen reader."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import at_both_sizes
from tests.support.installs import ROOT
from tests.support.programs import missing
from tests.support.scripts import ask, finish, write

AXE = ROOT / "node_modules/axe-core/axe.min.js"
# A phone shows the list or the task. The first has the top heading, and the second is the main part.
OF_BOTH_PANES = ("page-has-heading-one", "landmark-one-main")
AUDIT = """async (rules) => (await axe.run({rules})).violations
    .flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""


@pytest.mark.parametrize("device", ["desktop"])
def test_a_task_goes_from_start_to_merge_by_keyboard(project, model, user):
    keys = user.page.keyboard

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(30):
            if target.evaluate("it => it === document.activeElement"):
                return
            keys.press("Tab")
        pytest.fail(f"Tab never reaches {target}")

    def fill_in(field, text):
        expect(user.find("textbox", field)).to_be_focused()
        keys.type(text)
        keys.press("Control+Enter")
        expect(user.sheet).to_be_hidden()

    script = model.script(ask("Which side?", options=["Left", "Right"]), write("a.txt", "first\nsecond\n"), finish())
    user.sees("No tasks yet.")
    keys.press("n")
    fill_in("What should the agent do?", script.prompt)
    expect(user.find("heading", script.prompt)).to_be_focused()
    tab_to(user.find("button", "Right"))
    keys.press("Enter")
    task = project.client.tasks()[0]
    expect(user.find("button", "Merge")).to_be_visible()
    keys.press("Escape")
    expect(user.row(task)).to_be_focused()

    keys.press("d")
    tab_to(user.find("button", re.compile("first")))
    keys.press("ArrowDown")
    keys.press("Enter")
    fill_in("Comment", "Why second?")
    user.sees("Why second?", user.main)
    expect(user.find("button", re.compile("second"))).to_be_focused()
    keys.press("a")
    keys.press("m")
    tab_to(user.find("button", "Merge into main"))
    keys.press("Enter")
    user.sees("Merged “")
    assert project.read("a.txt") == "first\nsecond\n"


@at_both_sizes
def test_axe_finds_nothing_in_light_or_dark(project, model, user):
    if not AXE.exists():
        missing("needs axe-core; `make programs` fetches it with npm")
    found, rules = set(), {rule: {"enabled": not user.on_phone} for rule in OF_BOTH_PANES}

    def audit(text, within):
        user.sees(text, within)
        for scheme in ("light", "dark"):
            user.page.emulate_media(color_scheme=scheme)
            found.update(f"{scheme}, {problem}" for problem in user.page.evaluate(AUDIT, rules))

    code = 'def price():\n    return "{}"  # in pence\n'
    project.commit({"shop.py": code.format(1)})
    asking = project.start(model.script(ask("Which side?", options=["Left"])))
    done = project.done(write("shop.py", code.format(2)), finish("It is **two** now"), check="echo fine")
    user.page.evaluate(AXE.read_text())
    audit("TO REVIEW", user.tasks)
    user.press("New task")
    user.touch(user.sheet.get_by_text("Options"))
    audit("Plan first", user.sheet)
    user.press("Close")
    user.open(asking)
    audit("Which side?", user.card("Question"))
    user.open(done)
    for tab, text in {"Diff": "in pence", "Checks": re.compile("^fine"), "Goal": "Checklist"}.items():
        user.turn_to(tab)
        audit(text, user.find("region", tab))
    user.press("Merge")
    audit("Merge into main", user.sheet)
    assert not found, "\n".join(sorted(found))
