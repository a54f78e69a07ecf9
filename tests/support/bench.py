import os
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from msgspec.structs import replace

from goals import Goal
from sessions.config import Config
from sessions.events import Notice
from sessions.home import Home
from sessions.masking import Mask
from sessions.providers.catalog import resolve_model
from sessions.task import Task
from sessions.tools.mcp.config import all_servers
from sessions.workspace.execution.environment import command_environment, users_environment
from sessions.workspace.execution.sandbox import Sandbox, sandbox_name
from sessions.workspace.execution.shell import Shell
from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree.worktree import Worktree
from tests.support.project import Project


class Bench:
    """What tools need of a job: a real worktree and launcher, with no supervisor around them."""

    def __init__(self, project):
        self.project, self.env = project, project.env
        self.home = Home.locate(project.env)
        self.worktree = self.home.worktrees / "t1"
        project.git("worktree", "add", "--quiet", str(self.worktree))
        self.user = Path(project.env["HOME"])
        self.outputs = self.home.outputs("t1")
        self.task = Task(
            id="t1",
            title="Try the tools",
            goal=Goal(objective="Try the tools"),
            repo=str(project.repo),
            git_dir=str(project.repo / ".git"),
            worktree=str(self.worktree),
            branch="t1",
            target="main",
            base=project.git("rev-parse", "HEAD"),
            port=24000,
        )
        self.mask = Mask()
        self.resources = AsyncExitStack()
        self.grants, self.deltas, self.events = [], [], []
        self.emit = self.deltas.append
        self.set_up("full")

    def set_up(self, permissions, **config):
        self.task, self.config = replace(self.task, permissions=permissions), Config(**config)
        keyless = {name: value for name, value in self.env.items() if name not in self.config.key_variables}
        worktree = Worktree(self.task, self.home, Git(self.worktree, keyless))
        sandbox = Sandbox(worktree, self.config.sandbox) if permissions == "sandbox" else None
        self.shell = Shell(self.worktree, command_environment(worktree), worktree.folder, sandbox)
        self.users_env, self.servers = users_environment(worktree), all_servers(self.config, {})
        self.model = resolve_model(self.config, self.env, "scripted")

    def record(self, *events, **changes):
        self.events.extend(events)
        self.task = replace(self.task, **changes)

    def warn(self, text):
        self.record(Notice(text=text, level="warning"))

    def put(self, name, content, under=None):
        path = (under or self.worktree) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    async def use(self, tool_class, **arguments):
        return await tool_class(**arguments).run(self, "../call/1")

    async def sh(self, command, timeout=120, **more):
        return await self.shell.run(command, output=self.outputs / "out", timeout=timeout, **more)


@pytest.fixture
async def job(tmp_path, model):
    bench = Bench(Project(tmp_path, tmp_path / "home", model))
    yield bench
    await bench.resources.aclose()
    await bench.shell.close()


@pytest.fixture
def bubblewrap():
    if (name := sandbox_name(os.environ)) != "bubblewrap.":
        pytest.skip(name)
