from tests.support.scripts import Turn, finish, shell, write


def test_a_step_limit_pauses_and_continue_grants_as_much_again(project):
    script = project.model.script(*(write(f"{number}.txt") for number in range(7)), finish())
    task = project.start(script, max_steps=3)
    for steps in (3, 6):
        assert "3 steps" in project.rest(task, "needs_input").pending.text
        assert len(script.seen) == steps
        project.client.continue_(task.id)
    assert project.rest(task).diff.files == 7


def test_a_cost_limit(lone):
    lone.configure("[models.scripted]\nprices = { input = 1000, output = 0 }")
    script = lone.model.script(lambda seen: Turn(calls=write(f"{len(seen.results)}.txt").calls, input_tokens=2000))
    task = lone.rest(lone.start(script, max_cost=5), "needs_input")
    assert (task.pending.kind, task.usage.cost) == ("limit", 6)


def test_a_time_limit(project):
    script = project.model.script(shell("sleep 0.7"), finish())
    task = project.rest(project.start(script, max_minutes=0.01), "needs_input")
    assert "minutes" in task.pending.text


def test_a_spent_quota_pauses_until_the_user_says(project):
    spent = Turn(status=429, error={"error": {"message": "You exceeded your quota", "code": "insufficient_quota"}})
    script = project.model.script(spent, finish())
    task = project.rest(project.start(script), "needs_input")
    assert (task.pending.kind, len(script.seen)) == ("limit", 1)
    project.client.continue_(task.id)
    project.rest(task)
