"""Confining a task's commands, with bubblewrap or else with nono. Everything here blocks."""

from sessions.workspace.execution.sandbox.choice import default_permissions, sandbox_name, sandbox_problem
from sessions.workspace.execution.sandbox.sandbox import Sandbox

__all__ = ["Sandbox", "default_permissions", "sandbox_name", "sandbox_problem"]
