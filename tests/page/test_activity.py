"""A transcript comes a page at a time, and a frame holds only what the browser lacks."""

import re

from playwright.sync_api import expect

from agent_view.page.frames import abridged
from agent_view.page.nodes import Node, h
from tests.support.scripts import Turn, ask, finish, shell, write


def test_a_frame_leaves_out_the_keyed_nodes_that_the_browser_has():
    def screen(*rows):
        return h("ul", h("li", "no key"), rows, key="list")

    one, two, three = (h("li", name, key=name) for name in ("one", "two", "three"))
    changed = h("li", "two, changed", key="two")
    assert abridged(screen(one), None) == screen(one)
    assert abridged(screen(one), screen(one)) == Node("", {}, None, "list")
    assert abridged(screen(three, changed, one), screen(one, two)) == screen(three, changed, Node("", {}, None, "one"))
    # The browser makes an element with another tag afresh, so it has none of its children.
    assert abridged(h("ol", one, key="list"), screen(one)) == h("ol", one, key="list")


def test_a_long_transcript_follows_its_end_until_the_user_goes_back(project, model, user):
    steps = [Turn(f"Remark {number}.", write(f"{number}.txt").calls) for number in range(40)]
    task = project.rest(project.start(model.script(shell("echo $((6*7))nd"), *steps, ask(), finish())), "needs_input")
    user.open(task)
    remarks = user.main.get_by_text(re.compile(r"^Remark \d+\.$"))
    expect(user.main.get_by_text("Remark 25.")).to_be_attached()  # it lies above the screenful that comes first
    expect(user.card("Question")).to_be_in_viewport()
    assert remarks.count() < 40
    oldest = user.main.get_by_text(remarks.first.inner_text())
    user.press("Show earlier activity")
    expect(remarks).to_have_text([step.text for step in steps])
    expect(user.find("button", "Show earlier activity")).to_have_count(0)
    expect(oldest).to_be_in_viewport()

    user.touch(user.main.get_by_text("echo $((6*7))nd"))
    user.sees("42nd")
    project.client.continue_(task.id, "Yes")
    expect(user.find("button", "Merge")).to_be_visible()
    expect(user.main.get_by_text("42nd")).to_be_in_viewport()
