import pytest

from sessions.client import AgentViewError, Options
from sessions.errors import NoModelError
from sessions.supervisor.core.naming import branch_for, title_for
from tests.support.scripts import Turn, ask, finish, shell, write


@pytest.mark.parametrize(
    ("prompt", "title", "branch"),
    [
        ("Fix the login redirect\n\nIt drops the query.", "Fix the login redirect", "agent/fix-login-redirect-k3f9"),
        ("# Café's menu..lock", "Café's menu..lock", "agent/cafes-menu-lock-k3f9"),
        ("修复登录", "修复登录", "agent/task-k3f9"),
        ("🎉🎉", "🎉🎉", "agent/task-k3f9"),
        ("--force \x1b[2Jit", "--force it", "agent/force-k3f9"),
        ("w" * 500, "w" * 63 + "…", f"agent/{'w' * 32}-k3f9"),
    ],
)
def test_titles_keep_the_users_words_and_branches_are_short_and_valid(prompt, title, branch):
    assert (title_for(prompt), branch_for(title, "k3f9")) == (title, branch)


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        (" \n", Options(), "empty"),
        ("x" * 1_000_001, Options(), "1 MB"),
        ("Do it", Options(checklist="Only prose"), "no items"),
        ("Do it", Options(attempts=99), "from 1 to"),
        ("Do it", Options(attempts=2, branch="one"), "share one branch"),
        ("Do it", Options(max_steps=0), "more than 0"),
        ("Do it", Options(max_cost=float("inf")), "finite"),
        ("Do it", Options(after="nothing"), "No task matches"),
        ("Do it", Options(after=""), "No task matches"),
        ("Do it", Options(agent="nobody"), "nobody"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_leaves_nothing(project, prompt, options, message):
    with pytest.raises(AgentViewError, match=message):
        project.client.dispatch(prompt, options)
    assert project.client.tasks(closed=True) == []
    assert project.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_no_model_says_how_to_connect_one(project):
    project.unset_model()
    with pytest.raises(NoModelError, match="OPENAI_API_KEY"):
        project.client.run("Do it")


def test_a_task_is_found_by_prefix_or_branch(project):
    task = project.done(finish())
    assert project.client.task(task.branch).id == task.id
    try:
        assert project.client.task(task.id[:3]).id == task.id
    except AgentViewError as error:
        assert task.id in str(error)  # another task of the shared home happens to start alike


def test_attempts_share_a_goal_and_take_the_models_in_turn(project):
    script = project.model.script(ask())
    tasks = project.client.dispatch(script.prompt, Options(attempts=3, models=("big", "small"), items=("One",)))
    for task in tasks:
        project.rest(task, "needs_input")
    assert sorted(seen.body["model"] for seen in script.seen) == ["big", "big", "small"]
    assert len({task.group for task in tasks}) == 1 and len({task.branch for task in tasks}) == 3


def test_retry_starts_a_sibling_for_each_approach_with_the_failure_trace(project):
    asked = []
    project.model.side["summary"] = lambda seen: asked.append(seen.text) or Turn("1. Use a table\n2. Use a regex")
    script = project.model.script(shell("echo no such flag; false"), finish(), Turn(status=401, error="Bad key"), ask())
    failed = project.rest(project.start(script, check="echo 2 tests failed; false"), "failed")
    siblings = project.client.retry(failed.id, attempts=3)
    assert "no such flag" in asked[0] and "2 tests failed" in asked[0]
    assert [task.goal.notes.splitlines()[0] for task in siblings[:2]] == [
        "Approach: Use a table",
        "Approach: Use a regex",
    ]
    assert {(task.group, task.check) for task in project.client.tasks()} == {(failed.id, failed.check)}
    for task in siblings:
        project.rest(task, "needs_input")
    assert "2 tests failed" in script.seen[-1].text


def test_retry_keeps_the_check_turned_off(project):
    project.commit({".agent-view.toml": 'check = "false"'})
    project.client.trust()
    failed = project.rest(project.start(project.model.script(Turn(status=401, error="Bad key")), check=""), "failed")
    assert [task.check for task in project.client.retry(failed.id)] == [None, None]


def test_a_saved_approach_is_recalled_by_later_tasks(project):
    task = project.done(write("one.txt", "new\n"), finish("Used a table"))
    project.client.rename(task.id, "Speed up: lookups")
    assert project.client.save_skill(task.id).endswith(".agents/skills/speed-up-lookups/SKILL.md")
    assert "Used a table" in project.read(".agents/skills/speed-up-lookups/SKILL.md")
    with pytest.raises(AgentViewError, match="already exists"):
        project.client.save_skill(task.id)
    later = project.model.script(finish())
    project.rest(project.start(later))
    assert "Speed up: lookups" in later.seen[0].text
