"""Questions, commands and plans are decided from the page, and only the one that the user saw."""

import re
from pathlib import Path

from playwright.sync_api import expect

from sessions.task import MAX_ATTACHMENTS
from tests.supervisor.merging.helpers import Gate
from tests.support.browser import at_both_sizes
from tests.support.pictures import opened, picture
from tests.support.scripts import ask, finish, shell, use, write


def test_a_task_is_started_with_a_photo_and_its_questions_are_answered(project, model, user):
    ways = [f"{'Along the river, ' * 11}then {side}" for side in ("left", "right")]
    script = model.script(ask("Which way?", options=ways), ask("How far?"), finish("Went there"))
    user.press("New task")
    user.write(script.prompt, "What should the agent do?")
    user.attach(picture((40, 30)), user.sheet)
    user.attach(picture((50, 20)), user.sheet)
    user.press("Start", user.sheet)

    user.sees("Which way?", user.main)
    assert [opened(image).size for image in script.seen[0].images] == [(40, 30), (50, 20)]
    (task,) = project.client.tasks()
    project.client.rename(task.id, "A walk")  # which draws the screen again
    user.sees("A walk", user.main)
    user.press(ways[0])
    user.sees("How far?", user.card("Question"))
    user.write("Two miles\nor so")
    user.press("Send")
    user.sees("Went there", user.main)
    first, second = script.seen[-1].results
    assert ways[0] in first and "Two miles\nor so" in second
    expect(user.find("textbox", "Message")).to_have_value("")

    user.show_list()
    user.press("New task")
    expect(user.find("textbox", "What should the agent do?")).to_have_value("")
    expect(user.sheet.get_by_role("img")).to_have_count(0)


def test_commands_are_allowed_and_denied(project, model, user):
    commands = ["touch allowed", "touch denied", "touch argued", "git status", "git status"]
    script = model.script(*map(shell, commands), finish("All asked"))
    user.open(task := project.start(script, permissions="ask"))
    card = user.card("Allow this?")
    user.press("Allow once")
    user.sees("touch denied", card)
    user.press("Deny", card)
    user.sees("touch argued", card)
    user.write("Use the file tools")
    user.page.keyboard.press("Control+Enter")
    user.press(re.compile("Always allow “git status"))
    user.sees("All asked", user.main)
    assert [name for name in ("allowed", "denied", "argued") if Path(task.worktree, name).exists()] == ["allowed"]
    assert "did not allow this. Use the file tools" in script.seen[-1].results[2]


def test_a_plan_is_denied_edited_or_approved(project, model, user):
    plans = [use("submit_plan", plan=f"Paint it **{colour}**", steps=["Paint"]) for colour in ("red", "blue")]
    script = model.script(*plans, ask("Gloss?"))
    user.open(task := project.start(script, plan=True))
    user.press("Deny")
    user.sees("Paint it blue", user.card("Plan"))
    assert project.client.task(task.id).plan is None
    user.press("Edit it, then approve")
    draft = user.find("textbox", "Plan").input_value()
    user.write(draft.replace("blue", "green") + "- [ ] Let it dry\n", "Plan")
    user.press("Approve this plan")
    user.sees("Gloss?", user.main)
    assert "Paint it **green**" in script.seen[-1].text
    user.turn_to("Goal")
    expect(user.find("region", "Goal").get_by_role("listitem")).to_contain_text(["Paint", "Let it dry"])

    user.open(task := project.start(model.script(plans[0], ask("Matt?")), plan=True))
    user.press("Approve")
    user.sees("Matt?", user.main)
    assert project.client.task(task.id).plan == "Paint it **red**"


def test_a_running_task_is_steered_stopped_and_resumed(project, model, user):
    (gate := Gate(project)).shut()
    script = model.script(shell(gate.line), shell("echo still $((6*7)); sleep 600"), finish("Resumed and done"))
    user.open(task := project.start(script))
    gate.reached()
    user.write("Mind the step")
    user.press("Send")
    user.sees("waiting for the next step")
    gate.open()
    user.sees("still 42")
    assert "Mind the step" in script.seen[1].text
    user.press("Stop")
    project.rest(task, "stopped")
    user.press("Resume")
    user.sees("Resumed and done", user.main)


def test_a_draft_answers_only_what_it_was_begun_for(project, model, user):
    (gate := Gate(project)).shut()
    script = model.script(shell(gate.line), ask("Delete it?"), ask("The backups too?"), ask("Sure?"), finish())
    user.open(task := project.start(script))
    gate.reached()
    user.write("Yes")
    gate.open()
    user.sees("Delete it?", user.card("Question"))
    user.double_tap("Send")
    user.sees("It now waits for you, so your message was not sent.")
    user.press("Dismiss")

    project.client.continue_(task.id, "Go ahead")
    user.sees("The backups too?", user.card("Question"))
    user.page.reload()
    user.press("Send")
    user.sees("That has already been decided.")
    assert project.client.task(task.id).pending.text == "The backups too?"
    user.press("Dismiss")
    user.press("Send")  # now that they have been told
    user.sees("Sure?", user.card("Question"))
    assert ["Yes" in result for result in script.seen[-1].results[1:]] == [False, True]

    expect(user.find("textbox", "Message")).to_have_value("")
    user.attach(picture())
    project.client.continue_(task.id, "Quite")
    expect(user.find("button", "Merge")).to_be_visible()
    user.press("Send")
    user.sees("That has already been decided.")
    expect(user.main.get_by_role("img")).to_have_count(1)


def test_two_tabs_share_one_draft(project, model, user):
    script = model.script(ask("Delete it?"), ask("The backups too?"), finish())
    user.open(project.rest(project.start(script), "needs_input"))
    (other := user.context.new_page()).goto(user.page.url)
    message, photos = other.get_by_role("textbox", name="Message"), other.get_by_role("main").get_by_role("img")
    expect(message).to_be_visible()
    user.write("Yes")
    user.attach(picture())
    expect(message).to_have_value("Yes")
    expect(photos).to_have_count(1)
    user.press("Send")
    user.sees("The backups too?", user.card("Question"))
    expect(message).to_have_value("")
    expect(photos).to_have_count(0)


@at_both_sizes
def test_a_question_shows_wherever_it_can_be_answered(project, model, user):
    (gate := Gate(project)).shut()
    task = project.start(model.script(write("one.txt", "price\n"), shell(gate.line), ask("Drop the table?"), finish()))
    gate.reached()
    user.open(task, "Diff")
    user.comment("price", "Yes, good")
    expect(user.find("button", "Send 1 comment")).to_be_visible()
    gate.open()
    expect(asked := user.find("link", "Question Drop the table?")).to_be_in_viewport()
    user.touch(asked)
    user.sees("Drop the table?", user.card("Question"))
    expect(asked).to_be_hidden()


def test_bad_input_is_explained_and_nothing_typed_is_lost(project, model, user):
    user.page.evaluate("location.hash = '#/nope'")
    user.sees("nope", user.main)
    user.touch(user.find("link", "Back to the tasks", user.main))
    user.press("New task")
    user.write(prompt := model.script(finish("Started after all")).prompt, "What should the agent do?")
    picker, complaint = user.sheet.get_by_label("Attach a photo"), user.sheet.get_by_role("alert")
    broken = {"name": "torn.png", "mimeType": "image/png", "buffer": picture()[:30]}
    picker.set_input_files([broken] * (MAX_ATTACHMENTS + 1))
    expect(complaint).to_contain_text(f"at most {MAX_ATTACHMENTS} files")
    picker.set_input_files(broken)
    expect(user.find("button", "Remove torn.png")).to_be_visible()
    user.press("Start")
    expect(complaint).to_contain_text("torn.png")
    assert "agent-view-upload" not in complaint.inner_text()
    expect(user.find("textbox", "What should the agent do?")).to_have_value(prompt)
    user.press("Remove torn.png")
    expect(user.sheet.get_by_role("img")).to_have_count(0)
    user.press("Start")
    user.sees("Started after all", user.main)
    assert len(project.client.tasks()) == 1
