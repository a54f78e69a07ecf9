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

SCRATCH, LIVE = "postgres://app:one@db.invalid/scratch", "postgres://app:two@db.invalid/live"
MIGRATE = shell("echo ${DATABASE_URL:-default} | sed 's,.*/,,'")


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


def test_anthropics_token_is_a_key_like_any_other(lone):
    del lone.env["OPENAI_BASE_URL"], lone.env["OPENAI_API_KEY"]
    lone.env |= {"ANTHROPIC_BASE_URL": lone.model.url, "ANTHROPIC_AUTH_TOKEN": KEY}
    (file := lone.folder / "token").write_text(KEY)
    script = lone.model.script(shell(f"echo ${{ANTHROPIC_AUTH_TOKEN:-unset}}; cat {file}"), finish())
    lone.rest(lone.start(script))
    seen = script.seen[-1]
    assert seen.headers["authorization"] == f"Bearer {KEY}" and "x-api-key" not in seen.headers
    assert "unset\n[hidden]" in seen.results[0]


@pytest.fixture
def restarted(lone):
    """A task that had DATABASE_URL, and the shell no longer has it."""
    script = lone.model.script(ask(), MIGRATE, finish(), MIGRATE, finish())
    lone.env |= {"DATABASE_URL": SCRATCH, "SSH_AUTH_SOCK": "/gone"}
    task = lone.rest(lone.start(script), "needs_input")
    lone.client.stop_supervisor()
    del lone.env["DATABASE_URL"], lone.env["SSH_AUTH_SOCK"]
    return task, script


@pytest.mark.parametrize("starter", [{}, {"DATABASE_URL": LIVE}], ids=["none", "another"])
def test_a_task_pauses_for_a_variable_that_a_restart_took(lone, restarted, starter):
    task, script = restarted
    Client(lone.repo, lone.env | starter).tasks()
    lone.client.continue_(task.id, "Yes")
    pending = lone.rest(task, "needs_input").pending
    assert pending.variables == ("DATABASE_URL",) and "DATABASE_URL" in pending.text and len(script.seen) == 1
    lone.env["DATABASE_URL"] = SCRATCH
    lone.client.continue_(task.id)
    lone.rest(task)
    assert script.seen[2].results == ["Yes", "scratch"]


def test_the_user_may_let_it_go_on_without_and_is_not_asked_again(lone, restarted):
    task, script = restarted
    lone.client.continue_(task.id, "Yes")
    lone.rest(task, "needs_input")
    for _ in range(2):
        lone.client.continue_(task.id)
        lone.rest(task)
        assert script.seen[-1].results[-1] == "default"
        lone.client.stop_supervisor()


def test_another_value_from_the_users_own_command_is_taken_with_a_warning(lone, restarted):
    task, script = restarted
    lone.env["DATABASE_URL"] = LIVE
    lone.client.continue_(task.id, "Yes")
    lone.rest(task)
    assert script.seen[2].results[1] == "live" and "DATABASE_URL" in lone.events(task, Notice)[0].text


def test_no_check_or_teardown_runs_without_a_lost_variable(lone):
    trust(lone, f'teardown = "touch {lone.folder}/torn-down"')
    lone.env["DATABASE_URL"] = SCRATCH
    task, other = (lone.done(write("new.txt"), finish(), check="test -e new.txt") for _ in range(2))
    lone.commit({"later.txt": "so that the check runs again\n"})
    lone.client.stop_supervisor()
    del lone.env["DATABASE_URL"]
    for command in ("check", "merge"):
        assert "DATABASE_URL" in lone.cli(command, task.id, status=1).stderr
    lone.client.discard(other.id)
    assert not (lone.folder / "torn-down").exists()
    lone.env["DATABASE_URL"] = ""
    lone.cli("merge", task.id)


def test_attempts_of_a_retry_pause_for_it_too(lone, restarted):
    task, _ = restarted
    lone.client.stop(task.id)
    (sibling,) = lone.client.retry(task.id, attempts=1)
    assert lone.rest(sibling, "needs_input").pending.variables == ("DATABASE_URL",)


def test_a_follow_up_that_has_paused_must_be_stopped_before_an_unmerge(lone):
    lone.env["DATABASE_URL"] = SCRATCH
    task = lone.done(write("new.txt"), finish())
    lone.client.merge(task.id)
    lone.client.stop_supervisor()
    del lone.env["DATABASE_URL"]
    lone.client.continue_(task.id, "More")
    lone.rest(task, "needs_input")
    assert f"agent-view stop {task.id}" in lone.cli("unmerge", task.id, status=1).stderr and lone.read("new.txt")
    lone.client.stop(task.id)
    assert lone.client.unmerge(task.id).diff.files == 1


def test_a_masked_key_is_not_written_back(project):
    project.commit({"settings.py": f"KEY = '{KEY}'\n"})
    script = project.model.script(write("settings.py", "KEY = '[hidden]'\nMORE = 1\n"), finish())
    assert project.rest(project.start(script)).diff.files == 0 and "edit_file" in script.seen[1].results[0]
