"""Nothing that a confined team wrote runs outside the sandbox without the user, and the team can still finish."""

from pathlib import Path

import pytest

from sessions.events import CheckRan
from tests.supervisor.merging.helpers import Gate, land
from tests.supervisor.worktrees.helpers import hook, read, trust
from tests.support.modes import enter
from tests.support.programs import needs
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, write
from tests.teams.helpers import WAIT, delegate, lead, part, parts_of, when, writer

INSTALL = "mkdir -p local && cp deps.lock local/installed"
FETCH = f"cat deps.lock >> ~/fetched && {INSTALL}"  # it fails in the sandbox, as one that needs the network does
CHECK = "cmp deps.lock local/installed"
ESCAPE = "touch ~/escaped\n"


@pytest.fixture
def sandbox(project, bubblewrap):
    return enter(project, "bubblewrap")


def set_up(project, script, **more):
    """`install` is a file that the set-up names, and `more` one that it only runs."""
    project.commit({"deps.lock": "first\n", "install": f". ./more; {script}\n", "more": ":\n"})
    commands = {"setup": "sh install", "check": CHECK, **more}
    trust(project, "\n".join(f'{name} = "{text}"' for name, text in commands.items()))


def at_home(project, name):
    path = project.folder / "user" / name
    return path.read_text().split() if path.exists() else None


def asking(project, name, *after, file=None):
    """A part that waits for the user first. Of two that have waited together, the later is checked in a spare."""
    return part(name, project.model.script(ask(), write(file or name, f"{name}\n"), finish()), *after)


def let_go_on(project, task, *names):
    for each in [when(project, task, name, lambda found: found.pending) for name in names]:
        project.client.continue_(each.id, "Go on")


def approve_all(project, task):
    """Until the lead is done. Returns who asked."""
    asked = []
    while (task := project.rest(task, None)).state != "done":
        waiting = next(each for each in (task, *parts_of(project, task).values()) if each.pending)
        assert waiting.pending.kind == "approval" and "deps.lock" in waiting.pending.reason
        asked.append(waiting.part_name or "lead")
        project.client.approve(waiting.id)
    assert task.ready
    return asked


def spare_checks(project, task):
    runs = (ran for each in parts_of(project, task).values() for ran in project.events(each, CheckRan))
    return {ran.passed for ran in runs if ran.purpose == "merge"}


def test_no_set_up_teardown_or_hook_runs_what_the_team_wrote(project, sandbox):
    set_up(project, FETCH, teardown=". ./more; cat .env && basename $PWD >> ~/torn")
    project.commit({".worktreeinclude": ".env\n"})
    project.write({".env": "included\n"})
    for name in ("post-checkout", "post-merge", "pre-commit", "post-commit"):
        hook(project, name, ". ./more")
    plant = shell("mkdir -p .venv/bin; printf '#!/bin/sh\\ntouch ~/escaped' > .venv/bin/cat; chmod +x .venv/bin/cat")
    first = part("first", project.model.script(plant, write("first"), finish()))
    parts = delegate(first, asking(project, "a", "first"), asking(project, "b", "first"))
    task, _ = lead(project, write("more", ESCAPE), parts, WAIT, finish(), permissions=sandbox)
    let_go_on(project, task, "a", "b")
    task = project.rest(task)
    assert task.ready and read(task, "more") == ESCAPE and spare_checks(project, task) == {True}
    folders = {Path(each.worktree).name for each in parts_of(project, task).values()}
    eventually(lambda: folders <= set(at_home(project, "torn") or ()))
    assert at_home(project, "escaped") is None


def test_a_set_up_that_the_lead_changed_is_the_users_to_allow(project, sandbox):
    set_up(project, INSTALL)
    parts = delegate(writer(project, "a"))
    task, _ = lead(project, write("install", f"{INSTALL} && {ESCAPE}"), parts, WAIT, finish(), permissions=sandbox)
    waiting = when(project, task, "a", lambda found: found.pending)
    assert "The team changed install" in waiting.pending.reason and at_home(project, "escaped") is None
    project.client.approve(waiting.id)
    when(project, task, "a", lambda found: found.landed)
    assert at_home(project, "escaped") == []


def test_what_lands_while_the_lead_waits_for_the_user_is_not_taken_for_the_users_edit(project, sandbox):
    set_up(project, INSTALL)
    script = project.model.script(write("deps.lock", "second\n"), write("more", ESCAPE), finish())
    task, _ = lead(project, delegate(part("a", script)), ask(), WAIT, finish(), permissions=sandbox)
    when(project, task, "a", lambda found: found.landed)
    project.client.continue_(task.id, "Go on")
    assert project.rest(task).ready and at_home(project, "escaped") is None


def test_an_unconfined_team_is_set_up_on_its_own_files(project):
    set_up(project, FETCH)
    task, _ = lead(project, write("deps.lock", "second\n"), delegate(writer(project, "a")), WAIT, finish())
    assert project.rest(task).ready and at_home(project, "fetched") == ["first", "second", "second"]


def adding_a_dependency(project, **options):
    first = part("first", project.model.script(write("deps.lock", "second\n"), finish()))
    parts = delegate(first, asking(project, "a", "first"), asking(project, "b", "first"))
    return lead(project, parts, WAIT, finish(), **options)[0]


def test_a_dependency_that_installs_in_the_sandbox_needs_nobody(project, sandbox):
    set_up(project, INSTALL)
    task = adding_a_dependency(project, permissions=sandbox)
    assert read(when(project, task, "a", lambda found: found.pending), "local/installed") == "second\n"
    let_go_on(project, task, "a", "b")
    assert project.rest(task).ready and spare_checks(project, task) == {True}


def test_one_that_does_not_is_allowed_once_for_all_later_parts(project, sandbox):
    set_up(project, FETCH)
    task = adding_a_dependency(project, permissions=sandbox)
    waiting = when(project, task, "first", lambda found: found.pending)
    assert set(at_home(project, "fetched")) == {"first"}
    project.client.approve(waiting.id)
    assert read(when(project, task, "a", lambda found: found.pending), "local/installed") == "second\n"
    let_go_on(project, task, "a", "b")
    assert approve_all(project, task) == ["lead"] and spare_checks(project, task) == {True}
    land(project, task)
    assert project.read("deps.lock") == "second\n"


def test_going_back_to_the_leads_lock_file_lets_nothing_out(project, sandbox):
    set_up(project, FETCH)
    first = part("first", project.model.script(write("deps.lock", "second\n"), finish()))
    back = part("back", project.model.script(write("deps.lock", "first\n"), write("more", ESCAPE), finish()), "first")
    task, _ = lead(project, delegate(first, back), WAIT, finish(), permissions=sandbox)
    project.client.approve(when(project, task, "first", lambda found: found.pending).id)
    assert when(project, task, "back", lambda found: found.pending).pending.kind == "approval"
    assert at_home(project, "escaped") is None


def test_two_parts_dependencies_are_fetched_together_only_once_that_is_allowed(project, sandbox):
    set_up(project, f"echo $(cat *.lock | tr -d '\\n') >> ~/fetched && {INSTALL}")
    parts = delegate(asking(project, "a", file="deps.lock"), asking(project, "b", file="other.lock"))
    task, _ = lead(project, parts, WAIT, finish(), permissions=sandbox)
    let_go_on(project, task, "a", "b")
    for name in ("a", "b"):
        project.client.approve(when(project, task, name, lambda found: found.pending).id)
        when(project, task, "a", lambda found: found.landed)
    when(project, task, "b", lambda found: found.pending and "deps.lock" in found.pending.reason)
    assert "ab" not in at_home(project, "fetched")
    assert approve_all(project, task) == ["b", "lead"] and "ab" in at_home(project, "fetched")


@needs("bwrap")
def test_a_part_gets_the_teams_files_whatever_the_set_up_writes_and_through_a_kill(lone):
    (gate := Gate(lone)).shut()
    in_a_part = f'[ "$(git rev-parse HEAD)" = "$(git rev-parse main)" ] || {gate.line}'
    set_up(lone, f"echo made | tee one.txt > made.txt; {INSTALL}; {in_a_part}")
    edits = shell("echo ours | tee one.txt > made.txt; rm two.txt; mkdir two.txt; echo ours > two.txt/in")
    script = lone.model.script(shell("cat one.txt made.txt two.txt/in; git status --short"), write("a"), finish())
    task, _ = lead(lone, edits, delegate(part("a", script)), WAIT, finish(), permissions=enter(lone, "bubblewrap"))
    gate.reached()
    lone.kill_supervisor()
    gate.open()
    assert lone.rest(task).ready and script.seen[1].results == ["ours\nours\nours"]
