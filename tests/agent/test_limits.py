from sessions.agent.limits import cost_limit, cost_warning
from sessions.config import Config
from sessions.events import Notice
from sessions.providers.catalog import resolve_model
from tests.support.scripts import Turn, finish, shell, write


def test_a_step_limit_pauses_and_continue_grants_as_much_again(project):
    script = project.model.script(*(write(f"{number}.txt") for number in range(7)), finish())
    task = project.start(script, max_steps=3)
    for steps in (3, 6):
        assert "3 steps" in project.rest(task, "needs_input").pending.text
        assert len(script.seen) == steps
        project.client.continue_(task.id)
    assert project.rest(task).diff.files == 7


def test_a_cost_limit(project):
    project.configure("[models.scripted]\nprices = { input = 1000, output = 0 }")
    script = project.model.script(lambda seen: Turn(calls=write(f"{len(seen.results)}.txt").calls, input_tokens=2000))
    task = project.rest(project.start(script, max_cost=5), "needs_input")
    assert (task.pending.kind, task.usage.cost) == ("limit", 6)


def test_a_limit_on_cost_that_cannot_hold_is_announced_at_dispatch(project):
    project.configure("[models.priced]\nprices = { input = 1, output = 1 }")
    said = {
        options: project.cli("run", project.model.script(finish()).prompt, "--wait", *options.split()).stderr
        for options in ("--max-cost 1", "--max-cost 1 --model priced", "")
    }
    assert ["$1 cannot hold" in text for text in said.values()] == [True, False, False]
    assert [len(project.events(task, Notice)) for task in project.client.tasks()] == [1, 0, 0]


def test_so_is_the_default_limit_for_a_model_elsewhere():
    def warning(address):
        model = resolve_model(Config(), {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": "dummy"}, "house-model")
        return cost_warning(model, cost_limit(None, Config().limits))

    assert "$25 cannot hold" in warning("https://gateway.example.invalid/v1")
    assert warning("https://openrouter.ai/api/v1") is None


def test_a_change_to_a_model_with_no_price_is_announced_too(project):
    project.configure("[models.priced]\nprices = { input = 1, output = 1 }")
    task = project.done(finish(), models=("priced",), max_cost=2)
    assert task.cost_warning is None
    task = project.rest(project.client.continue_(task.id, "More", model="scripted"))
    assert "$2 cannot hold" in task.cost_warning and task.cost_warning in project.cli("show", task.id).stdout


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
