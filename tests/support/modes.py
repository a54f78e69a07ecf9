"""The three ways in which a task's commands can run."""

import os

import pytest

from sessions.workspace.execution.sandbox import sandbox_name, sandbox_problem

SANDBOXES = ("bubblewrap", "landlock")
MODES = ("unconfined", *SANDBOXES)


def in_modes(*modes):
    """For a test with the `permissions` fixture, where the other modes take no path of their own."""
    return pytest.mark.parametrize("permissions", modes, indirect=True)


def enter(project, mode):
    """Make this the machine's sandbox, and return the permissions that go with it."""
    if mode == "unconfined":
        return "full"
    if mode == "landlock":
        refuse_bubblewrap(project)
    if problem := sandbox_problem(project.env):
        pytest.skip(problem)
    if not sandbox_name(project.env).lower().startswith(mode):
        pytest.skip(f"this machine has no {mode}")
    return "sandbox"


def refuse_bubblewrap(project):
    """As Ubuntu 24.04 does."""
    stand_in_for_bubblewrap(project, "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")


def stand_in_for_bubblewrap(project, script):
    stand_in = project.folder / "user/refusing/bwrap"
    stand_in.parent.mkdir(exist_ok=True)
    stand_in.write_text(f"#!/bin/sh\n{script}\n")
    stand_in.chmod(0o755)
    project.env["PATH"] = f"{stand_in.parent}{os.pathsep}{project.env['PATH']}"
