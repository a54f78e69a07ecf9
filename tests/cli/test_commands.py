import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import msgspec
import pytest

from sessions.rpc import quick_listing, reaching
from sessions.rpc.messages import Request
from sessions.task import Task
from tests.support.project import COMMAND
from tests.support.scripts import Turn, ask, finish, shell, use, write


def test_the_main_job(project):
    script = project.model.script(ask("Which word?", options=["uno"]), write("one.txt", "uno\n"), finish("Translated"))
    task = project.cli("run", "-", stdin=f"{script.prompt}\n\nThe details.").stdout.strip()
    assert f"agent-view continue {task}" in project.cli("wait", task, status=3).stderr
    assert "Which word?" in project.cli("list").stdout
    assert "1. uno" in project.cli("show", task).stdout
    project.cli("continue", task, "uno")
    log = project.cli("logs", task, "--follow").stdout
    assert "→ write_file one.txt" in log and log.rstrip().endswith("done")
    assert "-one\n+uno\n" in project.cli("diff", task).stdout
    assert "Merged" in project.cli("merge", task).stderr
    assert project.read("one.txt") == "uno\n"
    assert json.loads(project.cli("list", "--json").stdout) == []
    assert "merged" in project.cli("list", "--all").stdout


def test_a_listing_is_the_clients_without_loading_the_client(project):
    project.client.discard(project.done(finish("Café \N{SNOWMAN}")).id)
    program = "import sys, agent_view.cli.main as m; m.run(sys.argv[1:]); sys.exit('msgspec' in sys.modules)"
    command = [sys.executable, "-c", program, "list", "--json", "--all"]
    printed = subprocess.check_output(command, cwd=project.repo, env=project.env)
    assert msgspec.json.decode(printed, type=list[Task]) == project.client.tasks(closed=True) != []


def test_a_listing_asks_as_the_client_does(tmp_path):
    asked = Request(method="tasks", folder=str(tmp_path), env=dict(os.environ), code=reaching.CODE)
    assert json.loads(quick_listing._request(tmp_path, {})) == msgspec.to_builtins(asked)


def test_wait_gives_124_at_its_time_out_and_1_for_a_stopped_task(project):
    release = threading.Event()
    task = project.start(project.model.script(lambda _: release.wait(60) and finish()))
    project.cli("wait", task.id, "--timeout", "0.1", status=124)
    project.cli("stop", task.id)
    project.cli("wait", task.id, status=1)
    release.set()


def test_discard_asks_first(project):
    task = project.done(write("new.txt"), finish())
    assert "--yes" in project.cli("discard", task.id, status=1).stderr
    assert f"restore {task.id}" in project.cli("discard", task.id, "--yes").stderr
    assert json.loads(project.cli("restore", task.id, "--json").stdout)["state"] == "done"


def test_approve_and_deny(project):
    script = project.model.script(shell("git status"), shell("rm one.txt"), finish())
    task = json.loads(project.cli("run", script.prompt, "--permissions", "ask", "--wait", "--json", status=3).stdout)
    assert "git status" in project.cli("approve", task["id"], "--always").stderr
    project.cli("wait", task["id"], status=3)
    project.cli("deny", task["id"], "- keep that file")
    project.cli("wait", task["id"])
    assert "- keep that file" in script.seen[2].results[1]
    assert project.cli("grants").stdout == "git status\n"


def test_the_goal_command(project):
    task = project.rest(project.start(project.model.script(ask()), items=("First", "Second")), "needs_input")
    project.cli("goal", task.id, "add", "Third", "--check", "true")
    project.cli("goal", task.id, "done", "1")
    project.cli("goal", task.id, "remove", "2")
    project.env["EDITOR"] = "perl -pi -e s/Third/Thirdly/"
    project.cli("goal", task.id, "edit")
    assert "- [x] First\n- [ ] Thirdly (check: `true`)\n" in project.cli("goal", task.id).stdout
    assert "no item 9" in project.cli("goal", task.id, "done", "9", status=1).stderr
    project.cli("goal", task.id, "done", status=2)
    project.cli("goal", task.id, "done", "1", "--check", "true", status=2)


def test_rewind_and_fork(project):
    task = project.done(write("a.txt"), write("b.txt"), finish())
    assert "a.txt" in project.cli("checkpoints", task.id).stdout
    copy = project.cli("fork", task.id).stdout.strip()
    assert "To undo" in project.cli("rewind", task.id, "2").stderr
    assert [project.client.task(name).diff.files for name in (task.id, copy)] == [1, 2]


def test_outside_text_cannot_drive_the_terminal(project):
    nasty = "\x1b[2J\x1b]0;title\x07[/x] list[int]\x00"
    script = project.model.script(Turn(nasty, use("goal_update", add=[nasty], note=nasty).calls), ask(nasty))
    task = project.rest(project.client.run(f"{script.prompt} {nasty}"), "needs_input")
    for command in (("list",), ("show", task.id), ("logs", task.id), ("goal", task.id)):
        shown = project.cli(*command).stdout
        assert "[/x] list[int]" in shown and not {"\x1b", "\x07", "\x00"} & set(shown)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (("run", "Do it", "--permissions", "some"), 2, "sandbox"),
        (("run", "Do it", "--chek", "true"), 2, "--check"),
        (("run", "Do it", "--goal-file", "absent.md"), 1, "Cannot read absent.md"),
        (("run", b"caf\xe9"), 1, "UTF-8"),
        (("show", "zzzzz"), 1, "No task matches 'zzzzz'"),
        ((), 1, "needs a terminal"),
    ],
)
def test_mistakes_get_one_clear_message(project, words, status, message):
    assert message in project.cli(*words, status=status).stderr


def test_an_endless_prompt_is_refused(project):
    with open("/dev/zero", "rb") as endless:  # noqa: PTH123
        done = subprocess.run([COMMAND, "run", "-"], stdin=endless, env=project.env, capture_output=True, text=True)
    assert done.returncode == 1 and "1 MB" in done.stderr


def test_a_shell_left_in_a_merged_tasks_worktree_is_told_where_to_go(project):
    task = project.done(write("new.txt"), finish())
    line = f"{COMMAND} merge {task.id} && {COMMAND} list"
    done = subprocess.run(line, shell=True, cwd=task.worktree, env=project.env, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.endswith("Change to your repository's folder.\n")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_one_message(project):
    line = f"{COMMAND} list --json > /dev/full"
    done = subprocess.run(line, shell=True, cwd=project.repo, env=project.env, capture_output=True, text=True)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 1 and "No space left" in message


@pytest.mark.parametrize("words", ["list --json >&-", "list 2>&-"])
def test_what_is_written_to_a_closed_stream_goes_nowhere_else(project, words):
    done = subprocess.run(f"{COMMAND} {words}", shell=True, cwd=project.repo, env=project.env, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_broken_config_is_named_and_does_not_block_a_merge(project):
    task = project.done(write("new.txt"), finish())
    project.configure("model = ")
    assert "config.toml" in project.cli("run", "Do it", status=1).stderr
    project.cli("merge", task.id)


def test_supervisor_status_starts_nothing(lone):
    assert json.loads(lone.cli("supervisor", "status", "--json").stdout) == {"pid": None}
    assert list(lone.home.iterdir()) == []


def test_the_shell_completes_task_ids(project):
    task = project.done(finish())
    project.env |= {"_AGENT_VIEW_COMPLETE": "complete_bash", "COMP_WORDS": "agent-view merge ", "COMP_CWORD": "2"}
    assert project.cli().stdout.split() == [task.id]
