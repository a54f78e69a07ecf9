"""What users and models write stays text, and stays on the screen."""

import re
import select
import socket

import pytest
from playwright.sync_api import expect

from agent_view.views.diffs.notes import Notebook
from tests.support.scripts import Turn, ask, finish, shell, together, use, write

MARKUP = "<img src=x onerror=alert(1)><b>bold</b> [red]&amp;"
TABS = ("Activity", "Diff", "Checks", "Goal")
# Code and tables may scroll inside their own boxes. The page, a pane and a sheet may not.
OVERFLOWING = """() => [...document.querySelectorAll("html, body, nav, main, .scroller, dialog, .body, .toast")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1 || box.getBoundingClientRect().right > 361)
    .map((box) => `${box.localName}.${box.className}`)"""


@pytest.fixture
def elsewhere():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert not select.select([listener], [], [], 0)[0], "the browser connected to another site"


def test_markup_stays_text(project, model, elsewhere, user):
    markdown = (
        f"{MARKUP}\n\n<script>alert(1)</script>\n\n![a chart]({elsewhere}/chart.png) [docs]({elsewhere}/docs)"
        " [run](javascript:alert(1)) <javascript:alert(2)> [home](#/) [call](tel:123) *really*"
    )
    script = model.script(write("page.html", f"{MARKUP}\n"), ask(MARKUP, options=[MARKUP]), finish(markdown))
    task = project.client.rename(project.start(script).id, MARKUP)
    user.open(task)
    user.sees(MARKUP, user.card("Question"))
    user.press(MARKUP)
    user.sees("<script>alert(1)</script>", user.main)
    assert MARKUP in script.seen[-1].results[-1]
    activity = user.find("region", "Activity")
    expect(activity.get_by_role("emphasis").last).to_have_text("really")
    links = activity.get_by_role("link").evaluate_all("links => links.map((it) => [it.href, it.text])")
    away = {(address, text) for address, text in links if f"#/{task.id}" not in address}
    assert away == {(f"{elsewhere}/{name}",) * 2 for name in ("chart.png", "docs")}

    user.turn_to("Diff")
    user.sees(MARKUP, user.find("region", "Diff"))
    user.press("Merge")
    user.press("Merge into main")
    user.sees(f"Merged “{MARKUP[:20]}")
    expect(user.page.locator("body :is(img, script)")).to_have_count(0)


def test_a_file_of_any_name_can_be_read_and_commented_on(project, model, user):
    shown = {
        '<i>it\'s "so".txt': '<i>it\'s "so".txt',
        "a&path=b#c?d+e%20.txt": "a&path=b#c?d+e%20.txt",
        "two\nlines.txt": "two␊lines.txt",
        "gpj.\u202eexe": re.compile("gpj\\.[^\u202e]+exe"),
    }
    files = together(*(write(name, f"inside {number}\n") for number, name in enumerate(shown)))
    task = project.done(files, shell("echo in Latin-1 > \"$(printf 'caf\\351')\""), finish())
    user.open(task, "Diff")
    diff = user.find("region", "Diff")
    for number, name in enumerate(shown.values()):
        user.sees(name, diff)
        user.comment(f"inside {number}", f"Remark {number}")
        user.sees(f"Remark {number}", diff)
    assert [it.path for it in Notebook(project.client.home, task.id).read().comments] == list(shown)
    user.comment("in Latin-1", "Rename it")
    user.sees("Rename it", diff)


def test_unbroken_text_fits_a_phone(project, model, user):
    word = "W" * 200
    prose = f"# {word}\n\n{word} `{word}` <https://example.invalid/{word}>\n\n|{word}|b|\n|-|-|\n\n```\n{word}\n```"
    working = Turn(prose, together(write(f"{word}/{word}", word), use("goal_update", add=[word])).calls)
    script = model.script(working, ask(word, options=[word]), use("goal_update", done=[1]), finish(prose))
    script.prompt += word
    task = project.client.rename(project.start(script, check=f"echo {word}").id, word[:70])

    def fits(text, within):
        user.sees(text, within)
        assert user.page.evaluate(OVERFLOWING) == []

    project.rest(task, "needs_input")
    fits("NEEDS YOU", user.tasks)
    user.open(task)
    fits(word, user.card("Question"))
    user.press(word)
    project.rest(task)
    for tab in TABS:
        user.turn_to(tab)
        fits(word, user.find("region", tab))
    user.turn_to("Diff")
    user.comment(word, word)
    fits("Send 1 comment", user.main)
    user.press("Remove")
    for action in ("More actions", "Discard", "Merge"):
        user.press(action)
        fits(word[:20], user.sheet)
        user.press("Close")
    user.press("Merge")
    user.press("Merge into main")
    fits("Merged “", None)
