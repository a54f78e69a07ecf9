"""Cards: questions, approvals, plans, limits and failures, answered in place."""

from tests.support.dashboard import dashboard
from tests.support.scripts import Turn, ask, finish, shell, use, write


def waiting(project, *turns, **options):
    script = project.model.script(*turns)
    return script, project.rest(project.start(script, **options), "needs_input")


async def test_a_number_takes_an_option(project):
    script, _ = waiting(project, ask("Which colour?", options=["Red", "Teal"]), finish("Painted it"))
    async with dashboard(project) as user:
        await user.sees("Which colour?", "2  Teal")
        await user.press("2")
        await user.sees("nothing to land", "Painted it", "❯ Teal")
    assert "Teal" in script.seen[1].results[-1]


async def test_an_option_can_be_clicked(project):
    script, _ = waiting(project, ask(options=["Red", "Teal"]), finish())
    async with dashboard(project) as user:
        await user.sees("❯ Work on")
        await user.click("1  Red")
        await user.until(lambda: len(script.seen) == 2)
    assert "Red" in script.seen[1].results[-1]


async def test_a_number_decides_nothing_while_the_card_is_out_of_sight(project):
    _, task = waiting(project, shell("echo hi"), finish(), permissions="ask")
    async with dashboard(project) as user:
        await user.press("t")
        await user.no_longer_sees("Allow once")
        await user.press("1")
        await user.sees("Allow once")
    assert project.client.task(task.id).pending == task.pending


async def test_a_command_is_spelled_out_and_can_be_denied_with_a_reason(project):
    script, _ = waiting(project, shell("echo safe\x1b[8m; touch hidden"), finish(), permissions="ask")
    async with dashboard(project) as user:
        await user.sees("echo safe␛[8m; touch hidden")
        await user.press("2", *"too sly", "enter")
        await user.sees("You said no: too sly")
        await user.until(lambda: len(script.seen) == 2)
    assert "too sly" in script.seen[1].results[-1]


async def test_always_grants_what_the_card_names(project):
    _, task = waiting(project, shell("git status"), shell("git status --short"), finish(), permissions="ask")
    async with dashboard(project) as user:
        await user.sees(f"Always allow “{task.pending.grant}”")
        await user.press("3")
        await user.sees("nothing to land")


async def test_an_answer_to_a_question_that_was_settled_elsewhere_is_refused_and_kept(project):
    script, task = waiting(project, ask("First?"), ask("Second?"))
    async with dashboard(project) as user:
        await user.press("c", *"late")
        project.client.continue_(task.id, "from another dashboard")
        await user.sees("Second?")
        await user.press("enter")
        await user.is_told("already been decided")
        await user.sees("│ late")
    assert len(script.seen) == 2


async def test_a_message_does_not_answer_a_question_that_came_up_while_it_was_typed(project):
    script = project.model.script(finish(), ask("Drop the table?"), finish())
    task = project.rest(project.start(script))
    async with dashboard(project) as user:
        await user.press("c", *"yes")
        project.client.continue_(task.id, "from another dashboard")
        await user.sees("Drop the table?")
        await user.press("enter")
        await user.is_told("now waits for you")
        assert len(script.seen) == 2
        await user.press("escape", "c", "enter")
        await user.until(lambda: len(script.seen) == 3)
    assert script.seen[2].results[-1] == "yes"


async def test_a_plan_is_edited_and_then_approved(project, editor):
    plan = use("submit_plan", plan="## Approach\n\nKeep it **small**.", steps=["Read", "Mend"])
    _, task = waiting(project, plan, ask("Started?"), plan=True)
    editor("text.replace('Mend', 'Mend with care')")
    async with dashboard(project) as user:
        await user.sees("Keep it small.", "○ Mend")
        await user.press("3")
        await user.sees("Started?")
    assert [item.text for item in project.client.task(task.id).goal.items] == ["Read", "Mend with care"]


async def test_a_limit_is_granted_again(project):
    waiting(project, write("a.txt"), finish(), max_steps=1)
    async with dashboard(project) as user:
        await user.sees("Paused at a limit")
        await user.press("1")
        await user.sees("Claimed done")


async def test_a_failed_task_goes_on_with_another_model(project):
    script = project.model.script(Turn(status=404, error="No such model."), finish())
    project.rest(project.start(script), "failed")
    async with dashboard(project) as user:
        await user.sees("Failed", "Try again")
        await user.press("c", "ctrl+o", *"other", "enter")
        await user.sees("nothing to land")
    assert script.seen[-1].body["model"] == "other"
