"""Work is reviewed, merged and discarded from the page, and only the work that the user saw."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agent_view.page.patches import _KEPT, Patches
from agent_view.page.screens.diff_lines import CHUNK, FIRST_CHUNK
from agent_view.views.diffs.notes import Comment, Notebook, Notes
from sessions.errors import OutdatedError
from tests.supervisor.merging.helpers import is_tidy, picture, subjects, wrote
from tests.support.scripts import finish, write


def go_on(project, task):
    project.client.continue_(task.id, "Go on")
    return project.rest(task)


def test_work_is_reviewed_merged_and_taken_back(project, model, user):
    cheap, dear = (write("one.txt", f"one\nprice = {price}\n") for price in (1, 2))
    script = model.script(cheap, finish(), dear, finish("Raised it"))
    task = project.rest(project.start(script))
    notebook = Notebook(project.client.home, task.id)
    notebook.write(Notes(comments=[Comment("one.txt", "From the dashboard")]))
    user.open(task, "Diff")
    user.sees("From the dashboard")
    user.comment("price = 1", "Too cheap")
    expect(user.find("button", "Send 2 comments")).to_be_visible()
    assert [(it.number, it.text) for it in notebook.read().comments] == [(0, "From the dashboard"), (2, "Too cheap")]
    user.press("Send 2 comments")
    user.sees("Raised it", user.card("Claimed done"))
    assert re.search("From the dashboard.*one.txt:2.*price = 1.*Too cheap", script.seen[2].text)
    assert notebook.read().comments == []

    user.turn_to("Diff")
    user.sees("price = 2", user.find("region", "Diff"))
    before = project.git("rev-parse", "HEAD^{tree}")
    user.press("Merge")
    user.touch(user.sheet.get_by_text("Strategy and message"))
    user.write("Raise the price", "Commit message")
    user.press("Merge into main")
    user.sees("Merged “")
    assert (project.read("one.txt"), subjects(project)[0]) == ("one\nprice = 2\n", "Raise the price")
    assert is_tidy(project)
    user.press("Undo")
    user.sees("Unmerged “")
    assert (project.git("rev-parse", "HEAD^{tree}"), project.git("status", "--short")) == (before, "")

    user.press("Discard")
    user.press("Discard", user.sheet)
    user.sees("Discarded “")
    assert is_tidy(project)
    user.press("Undo")
    user.sees("Restored “")
    assert "+price = 2" in project.client.diff(task.id).text


def test_a_conflict_is_handed_to_the_agent(project, model, user):
    script = model.script(write("one.txt", "agent\n"), finish(), write("one.txt", "both\n"), finish())
    task = project.rest(project.start(script))
    project.commit({"one.txt": "user\n"})
    user.open(task)
    user.press("Merge")
    user.sees(re.compile("conflict.*one.txt", re.IGNORECASE), user.sheet)
    expect(user.find("button", "Merge into main")).to_have_count(0)
    user.press("Resolve and merge")
    user.sees("Merged “")
    assert project.read("one.txt") == "both\n"

    user.press("Dismiss")
    user.press("Unmerge")
    user.press("Unmerge", user.sheet)
    user.sees("Unmerged “")
    assert project.read("one.txt") == "user\n"


def test_nothing_is_done_to_files_that_changed_since_they_were_read(project, model, user):
    versions = [turn for number in range(1, 5) for turn in (write("one.txt", f"version {number}\n"), finish())]
    task = project.rest(project.start(model.script(*versions)))
    user.open(task, "Diff")
    diff = user.find("region", "Diff")
    user.sees("version 1", diff)
    go_on(project, task)
    user.sees("Its files have changed.", diff)
    user.comment("version 1", "Too early")
    expect(user.sheet.get_by_role("alert")).to_contain_text("That file has changed since you read it.")
    expect(user.find("textbox", "Comment")).to_have_value("Too early")
    assert Notebook(project.client.home, task.id).read().comments == []
    user.press("Close")

    user.press("Merge")
    user.sees("this is not the work that you read", user.sheet)
    expect(user.find("button", "Merge into main")).to_have_count(0)
    user.touch(user.find("link", "Show the latest diff"))
    user.sees("version 2", diff)
    expect(diff.get_by_text("Its files have changed.")).to_be_hidden()

    for action, confirmation in (("Merge", "Merge into main"), ("Discard", "Discard")):
        user.press(action)
        expect(user.sheet).to_be_visible()
        go_on(project, task)
        before = picture(project)
        user.press(confirmation, user.sheet)
        user.sees("have changed since you looked")
        assert (picture(project), project.client.task(task.id).state) == (before, "done")
        user.press("Dismiss")


def test_a_merge_is_held_to_the_diff_that_was_read_on_an_earlier_visit(project, user):
    task = project.done(write("one.txt", "read\n"), finish(), write("one.txt", "unseen\n"), finish())
    user.open(task, "Diff")
    user.sees("read", user.find("region", "Diff"))
    user.show_list()
    go_on(project, task)
    user.page.reload()
    user.open(task)
    user.press("Merge")
    user.touch(user.find("link", "Show the latest diff"))
    user.sees("unseen", user.find("region", "Diff"))
    user.press("Merge")
    user.press("Merge into main")
    user.sees("Merged “")


def test_a_diff_that_arrives_late_leaves_what_was_read_of_another_task(project, user):
    task = project.done(write("one.txt", "read\n"), finish(), write("one.txt", "unseen\n"), finish())
    other = wrote(project, {"other.txt": "other\n"})
    user.open(task, "Diff")
    user.sees("read", user.find("region", "Diff"))
    held, slow = [], f"**/parts/diff?task={other.id}*"
    user.page.route(slow, lambda route: held.append(route))
    with user.page.expect_request(slow):
        user.open(other, "Diff")
    user.open(task)
    with user.page.expect_response(slow):
        held[0].continue_()
    go_on(project, task)
    user.press("Merge")
    user.sees("this is not the work that you read", user.sheet)


def test_drafts_outlast_the_files_that_they_were_written_for(project, user):
    versions = [turn for number in (1, 2, 3) for turn in (write("one.txt", f"version {number}\n"), finish())]
    task = project.done(*versions)
    user.open(task)
    user.press("Merge")
    user.touch(user.sheet.get_by_text("Strategy and message"))
    user.write("My own words", "Commit message")
    go_on(project, task)
    user.press("Look again")
    expect(user.sheet.get_by_text("This has changed since.")).to_be_hidden()
    expect(user.find("textbox", "Commit message")).to_have_value("My own words")
    user.press("Close")

    user.turn_to("Diff")
    user.sees("version 2", diff := user.find("region", "Diff"))
    go_on(project, task)
    user.comment("version 2", "A careful remark")
    user.sees("tap the line again")
    user.press("Close")
    user.press("Show the latest")
    user.touch(diff.get_by_role("button", name="version 3"))
    expect(user.find("textbox", "Comment")).to_have_value("A careful remark")


def test_only_the_comments_on_show_are_sent(project, model, user):
    script = model.script(write("one.txt", "price\n"), finish(), finish("Heard"))
    user.open(task := project.rest(project.start(script)), "Diff")
    user.comment("price", "Too cheap")
    expect(user.find("button", "Send 1 comment")).to_be_visible()
    notebook = Notebook(project.client.home, task.id)
    notebook.write(Notes(comments=[*notebook.read().comments, Comment("one.txt", "Half a thought")]))
    user.press("Send 1 comment")
    user.sees("The comments have changed since")
    assert len(script.seen) == 2
    user.press("Dismiss")
    user.sees("Half a thought")
    user.press("Send 2 comments")
    user.sees("Heard", user.main)


def test_a_task_edited_by_hand_is_not_shown_as_verified(project, user):
    task = project.done(write("one.txt", "good\n"), finish(), check="grep good one.txt")
    user.sees("READY TO MERGE")
    Path(task.worktree, "one.txt").write_text("bad\n")
    user.open(task)
    expect(user.card("Claimed done")).to_be_visible()
    expect(user.main.get_by_text(re.compile("(?<!not )passed on these files"))).to_have_count(0)


def test_an_open_sheet_gives_up_a_verdict_that_no_longer_holds(project, user):
    (flag := project.folder / "flag").touch()
    user.open(task := project.done(write("one.txt"), finish(), check=f"test -e {flag}"))
    user.press("Merge")
    user.sees("passed on these files", user.sheet)
    flag.unlink()
    assert not project.client.check(task.id).passed
    expect(user.sheet.get_by_text("passed on these files")).to_be_hidden()
    user.press("Look again")
    user.sees("fails on these files", user.sheet)


def test_a_diff_that_is_no_longer_kept_is_not_swapped_for_the_latest(project):
    task = project.done(write("one.txt", "read\n"), finish(), write("one.txt", "unread\n"), finish())
    read = Patches(project.client).of(task.id, "")
    go_on(project, task)
    with pytest.raises(OutdatedError):
        Patches(project.client).of(task.id, read.tree)


def test_a_comment_on_a_diff_that_is_no_longer_kept_does_not_vanish(project, served, user):
    task = project.done(write("one.txt", "price\n"), finish(), write("new.txt"), finish())
    user.excuse("409")
    user.open(task, "Diff")
    user.sees("price", diff := user.find("region", "Diff"))
    go_on(project, task)
    for _ in range(_KEPT):
        latest = f"{served.url}api/parts/diff?task={task.id}"
        assert user.context.request.get(latest, headers={"Authorization": f"Bearer {served.token}"}).ok
    user.comment("price", "Too cheap")
    user.sees("Its files have changed since. Show the latest diff.")
    user.press("Dismiss")
    user.press("Show the latest")
    user.sees("Too cheap", diff)


def test_a_long_diff_comes_as_it_is_scrolled_to(project, user):
    long = "".join(f"line {number}.\n" for number in range(1, 301))
    task = wrote(project, {"a.txt": long, **{f"more/{number:02}.txt": f"file {number}.\n" for number in range(45)}})
    user.open(task, "Diff")
    diff = user.find("region", "Diff")
    user.sees("line 1.", diff)
    expect(diff.get_by_text("line 300.")).to_have_count(0)
    for last in range(FIRST_CHUNK, 300, CHUNK):
        diff.get_by_text(f"line {last}.").scroll_into_view_if_needed()
    expect(diff.get_by_text(re.compile(r"^line \d+\.$"))).to_have_text(long.splitlines())
    user.comment("line 299", "Far down")
    user.sees("Far down", diff)
    expect(diff.get_by_text("line 299.")).to_be_in_viewport()
    assert [it.number for it in Notebook(project.client.home, task.id).read().comments] == [299]

    user.press("Fold all")
    diff.get_by_text("38.txt").scroll_into_view_if_needed()
    user.sees("44.txt", diff)
