"""The list of tasks, as it changes."""

import re

from playwright.sync_api import expect

from tests.supervisor.merging.helpers import wrote
from tests.support.asking_team import asking_team
from tests.support.browser import at_both_sizes
from tests.support.scripts import ask, finish, shell, write


def has_groups(user, *headings):
    expect(user.tasks.get_by_role("heading", level=2)).to_have_text(list(headings))


@at_both_sizes
def test_tasks_move_between_groups_and_the_title_counts_what_waits(project, model, user):
    user.sees("No tasks yet.")
    expect(user.page).to_have_title("repo · Agent View")
    assert "token" not in user.page.url
    running = project.start(model.script(shell("sleep 600")))
    claimed = wrote(project, {"a.txt": "a\n"})
    asking = project.start(model.script(ask("Which side?"), write("b.txt"), finish()), check="test -e b.txt")
    has_groups(user, "NEEDS YOU 1", "TO REVIEW 1", "RUNNING 1")
    expect(user.row(asking)).to_contain_text("Which side?")
    expect(user.page).to_have_title("(1) repo · Agent View")

    project.client.continue_(asking.id, "Left")
    project.client.discard(running.id)
    has_groups(user, "READY TO MERGE 1", "TO REVIEW 1", "HISTORY 1")
    expect(user.page).to_have_title("repo · Agent View")
    expect(user.row(running)).to_be_hidden()

    expect(user.row(asking)).to_contain_text("Unread")
    user.open(asking, "Checks")
    user.sees("test -e b.txt", user.find("region", "Checks"))
    user.show_list()
    expect(user.row(asking)).not_to_contain_text("Unread")
    assert [project.client.task(task.id).unread for task in (asking, claimed)] == [False, True]

    user.find("searchbox", "Filter").fill(running.title)
    has_groups(user, "HISTORY 1")
    expect(user.row(running)).to_be_visible()


def test_a_part_that_asks_is_found_under_its_lead(project, user):
    lead = project.start(asking_team(project), lead=True)
    expect(user.page).to_have_title("(1) repo · Agent View")
    user.touch(user.tasks.get_by_role("link", name=re.compile(f"{lead.title} › side")))
    user.touch(user.find("link", lead.title, user.main))
    user.sees("Prices are in pence", user.main)
    user.touch(user.find("link", "Go to side"))
    user.press("Left")
    project.rest(lead, None)
    user.show_list()
    has_groups(user, "TO REVIEW 1")
    user.touch(user.tasks.get_by_text("Parts", exact=True))
    expect(user.tasks.get_by_role("link")).to_contain_text([lead.title, "base", "side", "top"])


def test_a_pull_request_is_followed(project, github, user):
    task = wrote(project, {"new.txt": "x\n"})
    project.client.publish(task.id)
    has_groups(user, "ON GITHUB 1")
    github.pulls[0].check()
    project.client.sync()
    has_groups(user, "NEEDS YOU 1")
    user.open(task)
    user.sees("CI failed", user.main)
    expect(user.find("link", "Open #1")).to_have_attribute("href", github.pulls[0].url)
    user.press("Merge")
    user.sees("#1 stays open on GitHub", user.sheet)
