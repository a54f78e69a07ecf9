import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from sessions.workspace.execution.environment import setup_environment
from sessions.workspace.execution.output import MAX_FILE_BYTES
from sessions.workspace.execution.processes import NOTES, Identity
from sessions.workspace.execution.shell import Shell, end_leftovers
from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree.worktree import Worktree
from tests.support.project import eventually, is_running

# Each starts a sleeper that writes its pid, and makes it harder to find or to end.
SLEEPER = "sh -c 'echo $$ > pid; exec sleep 300'"
DETACHED = f"{sys.executable} -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"
ESCAPES = {
    "in the background": f"{SLEEPER} &",
    "in a session of its own": f"({DETACHED} {SLEEPER} >/dev/null 2>&1 &)",
    "with no environment": f"(env -i /bin/{SLEEPER} >/dev/null 2>&1 &)",
    "deaf to SIGTERM": f"trap '' TERM; {SLEEPER} &",
}


async def sleeper(job):
    file = job.worktree / "pid"
    return int(await asyncio.to_thread(eventually, lambda: file.exists() and file.read_text()))


async def test_a_command_reports_its_status_and_both_streams(job):
    done = await job.sh("pwd; echo oops >&2; cat; printf '\\xff'; exit 3")
    assert (done.status, done.timed_out, done.text) == (3, False, f"{job.worktree}\noops\n\ufffd")


@pytest.mark.parametrize("command", [["no-such-program"], "echo \0", "echo " + "x" * 3_000_000], ids=range(3))
async def test_a_command_that_cannot_start_says_so(job, command):
    done = await job.sh(command)
    assert done.status == 127 and "could not start" in done.text


async def test_nothing_waits_for_an_editor_or_a_pager(job):
    job.env.update(GIT_EDITOR="sleep 300", PAGER="sleep 300")
    job.set_up("full")
    assert (await job.sh("git commit --amend --quiet && git var GIT_PAGER")).text == "cat\n"


async def test_huge_output_keeps_both_ends(job):
    heard = []
    done = await job.sh("echo first; seq 3000000; echo last", on_output=heard.append)
    saved = (job.outputs / "out").read_text()
    for text in (done.text, saved):
        assert text.startswith("first\n1\n") and text.endswith("3000000\nlast\n")
    assert len(done.text) < 13_000 and str(job.outputs / "out") in done.text
    assert len(saved) <= MAX_FILE_BYTES and saved.count("not kept") == 1
    assert heard[-1].endswith("last\n") and all(len(piece) <= 4000 for piece in heard)


async def test_output_is_heard_while_the_command_runs(job):
    done = await job.sh("echo ready; until [ -e go ]; do sleep .02; done", on_output=lambda _: job.put("go", ""))
    assert (done.status, done.timed_out) == (0, False)


@pytest.mark.parametrize("how", ESCAPES)
async def test_what_a_command_leaves_runs_until_close(job, how):
    assert (await job.sh(ESCAPES[how])).status == 0
    pid = await sleeper(job)
    assert is_running(pid)
    await job.shell.close()
    assert not is_running(pid) and not list((job.home.tasks / NOTES).iterdir())


@pytest.mark.parametrize("how", ESCAPES)
async def test_cancelling_ends_the_command(job, how):
    running = asyncio.create_task(job.sh(f"{ESCAPES[how]}\nsleep 300"))
    pid = await sleeper(job)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not is_running(pid)


async def test_cancelling_ends_a_command_that_is_only_just_starting(job):
    file, others = job.worktree / "pid", set(psutil.Process().children())
    running = asyncio.create_task(job.sh(f"{ESCAPES['with no environment']}\nsleep 300"))
    while set(psutil.Process().children()) <= others:
        await asyncio.sleep(0)
    pid = int(eventually(lambda: file.exists() and file.read_text()))  # which holds the loop where it is
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not is_running(pid)


async def test_closing_calls_off_the_programs_that_wait_to_start(job):
    spawning = asyncio.gather(*(job.shell.spawn(["sleep", "300"]) for _ in range(40)), return_exceptions=True)
    await asyncio.sleep(0)
    await job.shell.close()
    assert not any(is_running(each.pid) for each in await spawning if not isinstance(each, OSError))


async def test_a_time_out_ends_that_command_alone(job):
    assert (await job.sh(SLEEPER, timeout=0.01, background=True)).running
    server = await sleeper(job)
    done = await job.sh("while :; do echo busy; done", timeout=0.2)
    assert done.timed_out and done.status and is_running(server)


async def test_closing_one_shell_spares_another(job):
    other = Shell(job.worktree, job.env, job.home.task_folder("t1"), None)
    await other.run("true", output=job.outputs / "other", timeout=60)
    await job.sh(f"{SLEEPER} &")
    pid = await sleeper(job)
    await other.close()
    assert is_running(pid)


async def test_a_spawned_program_has_pipes_and_outlasts_background_commands(job):
    process = await job.shell.spawn(["sh", "-c", 'read line; echo "$line $EXTRA"; sleep 300'], env={"EXTRA": "too"})
    await job.shell.end_background()
    process.stdin.write(b"this\n")
    assert await process.stdout.readline() == b"this too\n"
    await job.shell.close()
    assert not is_running(process.pid)


@pytest.mark.parametrize("how", ESCAPES)
async def test_leftovers_are_found_without_the_shell_that_started_them(job, how):
    await job.sh(ESCAPES[how])
    pid = await sleeper(job)
    await asyncio.to_thread(end_leftovers, job.home)
    assert not is_running(pid)


def test_a_pid_that_passed_to_another_program_is_left_alone(job):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        now = Identity.of(psutil.Process(stranger.pid))
        note = job.put(now._replace(started=now.started - 500).note, "", under=job.home.tasks / NOTES)
        end_leftovers(job.home)
        assert stranger.poll() is None and not note.exists()


def test_a_set_ups_environment_points_at_nothing_in_the_checkout(job):
    repo = job.project.repo
    job.put(".venv/pyvenv.cfg", "", under=repo)
    inherited = {
        "GIT_DIR": f"{repo}/.git",
        "VIRTUAL_ENV": "/opt/active",
        "PATH": os.pathsep.join(["/opt/active/bin", f"{repo}/.venv/bin", "/usr/bin"]),
        "PYTHONPATH": f"{repo}/src:/opt/lib",
        "PORT": "3000",
        "LANG": "C",
    }
    worktree = Worktree(job.task, job.home, Git(job.worktree, inherited))
    assert setup_environment(worktree) == {
        "PATH": f"{job.worktree}/.venv/bin:{job.worktree}/node_modules/.bin:/usr/bin",
        "PYTHONPATH": f"{job.worktree}/src:/opt/lib",
        "PORT": "24000",
        "AGENT_VIEW_PORTS": "24000-24009",
        "AGENT_VIEW_TASK": "t1",
        "LANG": "C",
    }
