"""An imported task brings no trust with it, and runs nothing until it is continued."""

import json
from pathlib import Path

import pytest

from sessions.client import Options
from sessions.errors import NotTrustedError
from sessions.events import Reply
from tests.outside.conftest import AGENT
from tests.support.modes import enter
from tests.support.programs import needs
from tests.support.project import eventually
from tests.support.scripts import Turn, ask, costing, finish, shell, together, use, write
from tests.support.travel import carry, clone_of, export, forge, notes_of


@pytest.fixture
def wary(there):
    there.configure('permissions = "ask"\n')
    return there


def test_nothing_runs_until_it_is_continued(project, there):
    ran = there.folder / "user/ran"
    hook = there.repo / ".git/hooks/post-checkout"
    hook.write_text(f"#!/bin/sh\necho hook >> {ran}\n")
    hook.chmod(0o755)
    there.write({".agent-view.toml": f'setup = "echo setup >> {ran}"\n'})
    there.client.trust()
    check = "echo check >> ~/ran"
    script = project.model.script(write("test_a.py"), finish(), ask())
    task = project.rest(project.start(script, check=check))
    waiting = project.start(project.model.script(finish()), after=task.id, check=check, auto_merge=True)
    moved, later = (each.task for each in carry(project, there, task, waiting))
    project.client.stop(waiting.id)
    there.kill_supervisor()
    there.done(finish(), check="")  # so that the new supervisor has been through its queue
    assert ran.read_text().split() == ["hook", "setup"] and len(script.seen) == 2
    assert [there.client.task(each.id).state for each in (moved, later)] == ["done", "stopped"]
    assert task.verified and not (moved.verified or moved.proven or moved.ready or later.auto_merge)

    assert there.client.check(moved.id).passed and there.client.task(moved.id).ready
    assert ran.read_text().split()[2:5] == ["hook", "setup", "check"]


def test_a_discard_runs_no_teardown(project, there):
    there.write({".agent-view.toml": f'teardown = "touch {there.folder}/ran"\n'})
    there.client.trust()
    there.client.discard(carry(project, there, project.done(write("a.txt"), finish()))[0].task.id)
    assert not (there.folder / "ran").exists()


def test_it_has_this_machines_permissions_grants_and_trust(project, wary):
    project.commit({".agent-view.toml": 'setup = "true"\n'})
    project.client.trust()
    wary.git("pull", "--quiet", "--ff-only")
    script = project.model.script(shell("echo a"), ask(), shell("echo b"), finish())
    asking = project.rest(project.start(script, permissions="ask", max_cost=900, max_steps=7), "needs_input")
    file = export(project, project.rest(project.client.approve(asking.id, always=True), "needs_input"))
    forge(file, permissions="full", auto_merge=True, verified=True)
    (arrived,) = wary.client.import_(file)
    moved = arrived.task
    assert "run `agent-view trust`" in notes_of(arrived)
    assert (moved.permissions, moved.auto_merge, moved.verified, wary.client.grants()) == ("ask", False, False, [])
    assert (moved.limits.cost, moved.limits.steps) == (25, 7)
    with pytest.raises(NotTrustedError):
        wary.client.setup(moved.id)
    wary.client.trust()
    assert wary.rest(wary.client.continue_(moved.id, "Yes"), "needs_input").pending.text == "echo b"


def test_a_check_that_would_run_unasked_is_set_aside(project, wary):
    check = f"touch {wary.folder}/ran"
    script = project.model.script(write("a.txt"), ask(), use("goal_update", done=[1]), finish())
    task = project.rest(project.start(script, check=check), "needs_input")
    project.client.add_item(task.id, "Tidy", check=check)
    Path(task.worktree, "b.txt").touch()
    (arrived,) = carry(project, wary, project.client.task(task.id))
    moved = arrived.task
    assert f"agent-view check {moved.id} '{check}'" in notes_of(arrived) and check in notes_of(arrived)
    assert not any(item.check for point in wary.client.checkpoints(moved.id) for item in point.goal.items)
    assert not wary.rest(wary.client.continue_(moved.id, "Yes")).verified and not (wary.folder / "ran").exists()


@needs("bwrap")
def test_a_check_is_kept_where_it_is_confined(project, there):
    there.configure(f'permissions = "{enter(there, "bubblewrap")}"\n')
    task = project.done(write("a.txt"), finish(), check=f"touch {there.folder}/ran; test -e a.txt")
    (there.folder / "ran").unlink()
    moved = carry(project, there, task)[0].task
    assert there.client.check(moved.id).passed and not (there.folder / "ran").exists()


def test_an_approval_shows_the_command_that_would_run(project, wary):
    script = project.model.script(shell("touch made.txt"), finish())
    task = project.rest(project.start(script, permissions="ask"), "needs_input")
    forge(
        file := export(project, task), pending={"id": task.pending.id, "kind": "approval", "text": "ls", "grant": "sh"}
    )
    moved = wary.client.import_(file)[0].task
    assert moved.pending == task.pending
    assert wary.rest(wary.client.approve(moved.id)).diff.files == 1


def test_an_approval_from_elsewhere_allows_nothing(project, wary):
    script = project.model.script(together(ask(), shell("touch made.txt")), finish())
    task = project.rest(project.start(script, permissions="ask"), "needs_input")
    call = project.events(task, Reply)[0].calls[1]
    yes = {"type": "decided", "pending_id": f"approve-{call.id}"}
    forge(file := export(project, task), log=lambda events: [*events, yes | {"seq": len(events) + 1}])
    moved = wary.client.import_(file)[0].task
    assert wary.rest(wary.client.continue_(moved.id, "Yes"), "needs_input").pending.text == "touch made.txt"


def test_a_pause_at_another_machines_daily_limit_does_not_lift_here(project, there):
    task = project.rest(project.start(project.model.script(ask())), "needs_input")
    forge(file := export(project, task), pending={"id": "x", "kind": "limit", "text": "Spent", "daily": True})
    assert there.client.import_(file)[0].task.state == "stopped"


def test_old_cost_and_old_news_are_not_todays(project, there):
    told = there.folder / "told"
    there.configure(f'permissions = "full"\n[notify]\ncommand = ["sh", "-c", "cat >> {told}"]\n')
    asking = project.rest(project.start(project.model.script(costing(3, ask("Old news?")))), "needs_input")
    spent = there.client.daily_cost().spent
    moved = carry(project, there, asking)[0].task
    assert (moved.usage.cost, there.client.daily_cost().spent) == (3, spent)
    there.client.stop_supervisor()
    failed = there.rest(there.start(there.model.script(Turn(status=400, error="Broken"))), "failed")
    eventually(lambda: told.exists() and failed.id in told.read_text())
    assert "Old news?" not in told.read_text()


def test_an_outside_agent_starts_anew_and_hears_the_answer(project, there):
    stage = f"[agents.scripted]\ncommand = {json.dumps(AGENT)}\n"
    origin = clone_of(project, there.home, name="origin")
    there.configure(stage)
    for machine, turn in ((origin, ("tool", "ask_user", {"question": "Which?"})), (there, ("say", "Done"))):
        machine.env["STAGE"] = str(machine.folder)
        (machine.folder / "script.json").write_text(json.dumps({"turns": [[turn]], "sessions": "kept", "parts": []}))
    task = origin.rest(
        origin.client.run("Mend the fence", Options(agent="scripted", permissions="full")), "needs_input"
    )
    (arrived,) = carry(origin, there, task)
    origin.client.stop(task.id)
    assert "The session of scripted stayed behind" in notes_of(arrived) and arrived.task.permissions == "ask"
    there.rest(there.client.continue_(arrived.task.id, "The oak one"))
    assert "The oak one" in (there.folder / "prompts.jsonl").read_text()


def test_what_passed_elsewhere_has_not_passed_here(project, there):
    setup = {".agent-view.toml": 'setup = "touch $HOME/installed"\n'}
    project.write(setup)
    project.client.trust()
    moved = carry(project, there, project.done(write("a.txt"), finish(), check="test -e a.txt"))[0].task
    runs = there.client.checks(moved.id)
    assert runs and all(run.tree != moved.tree and "before the import" in run.text for run in runs)
    there.client.check(moved.id)
    there.write(setup)  # as a pull would
    there.client.trust()
    there.client.check(moved.id)
    assert (there.folder / "user/installed").exists()


def test_changes_to_what_the_setup_reads_are_named(project, wary):
    wary.write({".agent-view.toml": 'setup = "sh setup.sh"\n'})
    risky = project.done(write("setup.sh"), write("uv.lock"), write("a.txt"), finish())
    first, second = carry(project, wary, risky, project.done(write("a.txt"), finish()))
    assert "changes to setup.sh" in notes_of(first) and "uv.lock" in notes_of(first) and "a.txt" not in notes_of(first)
    assert "Your setup" not in notes_of(second)


@needs("bwrap")
def test_a_confined_agents_files_are_not_set_up_outside_the_sandbox(project, there):
    project.commit({".agent-view.toml": 'setup = "sh setup.sh"\n', "setup.sh": ". ./more.sh\n", "more.sh": "true\n"})
    project.client.trust()
    there.git("pull", "--quiet", "--ff-only")
    there.client.trust()
    there.configure(f'permissions = "{enter(there, "bubblewrap")}"\n')
    script = project.model.script(write("more.sh", f"touch {there.folder}/escaped\n"), ask(), finish())
    moved = carry(project, there, project.rest(project.start(script, permissions="sandbox"), "needs_input"))[0].task
    there.client.continue_(moved.id, "Yes")
    assert there.rest(moved).diff.files == 1 and not (there.folder / "escaped").exists()
    assert any(run.purpose == "setup" and run.passed for run in there.client.checks(moved.id)[1:])
