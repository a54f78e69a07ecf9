"""Secrets live in memory only: keys are masked in output, and a restart takes none away in silence."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.client import Client
from sessions.events import Notice, ToolResult
from sessions.masking import Mask, MaskedStream
from tests.supervisor.worktrees.helpers import trust
from tests.support.project import KEY
from tests.support.scripts import ask, finish, shell, use, write

pytestmark = pytest.mark.supervisors

SCRATCH, LIVE = "postgres://app:one@db.invalid/scratch", "postgres://app:two@db.invalid/live"
MIGRATE = shell("echo ${DATABASE_URL:-default} | sed 's,.*/,,'")


@pytest.fixture
def shared_home(module_home):
    """Its supervisor may be started with a secret in its environment."""
    return module_home


@given(st.lists(st.sampled_from([KEY, KEY[:9], "s", "\n", "é"])).map("".join), st.integers(1, 40))
def test_a_key_is_masked_however_the_output_is_cut(text, size):
    stream, data = MaskedStream(Mask([KEY])), text.encode()
    masked = b"".join(stream.feed(data[at : at + size]) for at in range(0, len(data), size)) + stream.flush()
    assert masked.decode() == text.replace(KEY, "[hidden]")


def test_a_placeholder_is_no_key():
    assert Mask(["not-needed", "sk-no-key-required"]).hide("sk-no-key-required") == "sk-no-key-required"


def test_a_key_that_is_printed_or_read_is_neither_stored_nor_sent(lone):
    lone.write({".env": f"OPENAI_API_KEY={KEY}\nMODE=a\n"})
    lone.commit({".worktreeinclude": ".env\n"})
    trust(lone, 'setup = "cat .env"')
    edit = use("edit_file", path=".env", old="MODE=a", new="MODE=b")
    script = lone.model.script(shell("cat .env"), use("read_file", path=".env"), edit, finish())
    task = lone.rest(lone.start(script, check="cat .env"), None)
    assert all("OPENAI_API_KEY=[hidden]" in result for result in script.seen[2].results)
    assert "[hidden]" in lone.events(task, ToolResult)[2].diff and KEY not in script.seen[-1].text
    files = [path for folder in ("state", "tasks") for path in (lone.home / folder).rglob("*") if path.is_file()]
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []


def test_anthropics_token_is_a_key_like_any_other(project):
    del project.env["OPENAI_BASE_URL"], project.env["OPENAI_API_KEY"]
    project.env |= {"ANTHROPIC_BASE_URL": project.model.url, "ANTHROPIC_AUTH_TOKEN": KEY}
    (file := project.folder / "token").write_text(KEY)
    script = project.model.script(shell(f"echo ${{ANTHROPIC_AUTH_TOKEN:-unset}}; cat {file}"), finish())
    project.rest(project.start(script))
    seen = script.seen[-1]
    assert seen.headers["authorization"] == f"Bearer {KEY}" and "x-api-key" not in seen.headers
    assert "unset\n[hidden]" in seen.results[0]


@pytest.fixture
def restarted(project):
    """A task that had DATABASE_URL, and the shell no longer has it."""
    script = project.model.script(ask(), MIGRATE, finish(), MIGRATE, finish())
    project.env |= {"DATABASE_URL": SCRATCH, "SSH_AUTH_SOCK": "/gone"}
    task = project.rest(project.start(script), "needs_input")
    project.client.stop_supervisor()
    del project.env["DATABASE_URL"], project.env["SSH_AUTH_SOCK"]
    return task, script


@pytest.mark.parametrize("starter", [{}, {"DATABASE_URL": LIVE}], ids=["none", "another"])
def test_a_task_pauses_for_a_variable_that_a_restart_took(project, restarted, starter):
    task, script = restarted
    Client(project.repo, project.env | starter).tasks()
    project.client.continue_(task.id, "Yes")
    pending = project.rest(task, "needs_input").pending
    assert pending.variables == ("DATABASE_URL",) and "DATABASE_URL" in pending.text and len(script.seen) == 1
    project.env["DATABASE_URL"] = SCRATCH
    project.client.continue_(task.id)
    project.rest(task)
    assert script.seen[2].results == ["Yes", "scratch"]


def test_the_user_may_let_it_go_on_without_and_is_not_asked_again(project, restarted):
    task, script = restarted
    project.client.continue_(task.id, "Yes")
    project.rest(task, "needs_input")
    for _ in range(2):
        project.client.continue_(task.id)
        project.rest(task)
        assert script.seen[-1].results[-1] == "default"
        project.client.stop_supervisor()


def test_another_value_from_the_users_own_command_is_taken_with_a_warning(project, restarted):
    task, script = restarted
    project.env["DATABASE_URL"] = LIVE
    project.client.continue_(task.id, "Yes")
    project.rest(task)
    assert script.seen[2].results[1] == "live" and "DATABASE_URL" in project.events(task, Notice)[0].text


def test_no_check_or_teardown_runs_without_a_lost_variable(project):
    trust(project, f'teardown = "touch {project.folder}/torn-down"')
    project.env["DATABASE_URL"] = SCRATCH
    task, other = (project.done(write("new.txt"), finish(), check="test -e new.txt") for _ in range(2))
    project.commit({"later.txt": "so that the check runs again\n"})
    project.client.stop_supervisor()
    del project.env["DATABASE_URL"]
    for command in ("check", "merge"):
        assert "DATABASE_URL" in project.cli(command, task.id, status=1).stderr
    project.client.discard(other.id)
    assert not (project.folder / "torn-down").exists()
    project.env["DATABASE_URL"] = ""
    project.cli("merge", task.id)


def test_attempts_of_a_retry_pause_for_it_too(project, restarted):
    task, _ = restarted
    project.client.stop(task.id)
    (sibling,) = project.client.retry(task.id, attempts=1)
    assert project.rest(sibling, "needs_input").pending.variables == ("DATABASE_URL",)


def test_a_follow_up_that_has_paused_must_be_stopped_before_an_unmerge(project):
    project.env["DATABASE_URL"] = SCRATCH
    task = project.done(write("new.txt"), finish())
    project.client.merge(task.id)
    project.client.stop_supervisor()
    del project.env["DATABASE_URL"]
    project.client.continue_(task.id, "More")
    project.rest(task, "needs_input")
    assert f"agent-view stop {task.id}" in project.cli("unmerge", task.id, status=1).stderr and project.read("new.txt")
    project.client.stop(task.id)
    assert project.client.unmerge(task.id).diff.files == 1


def test_a_masked_key_is_not_written_back(project):
    project.commit({"settings.py": f"KEY = '{KEY}'\n"})
    script = project.model.script(write("settings.py", "KEY = '[hidden]'\nMORE = 1\n"), finish())
    assert project.rest(project.start(script)).diff.files == 0 and "edit_file" in script.seen[1].results[0]
