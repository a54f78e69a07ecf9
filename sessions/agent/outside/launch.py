"""Starting an outside agent's process, confined where its task is."""

import asyncio
import shutil
import sys
from asyncio.subprocess import Process
from dataclasses import dataclass
from pathlib import Path

from sessions.agent.outside.catalog import given_variables, profile_of, resolve_agent
from sessions.agent.outside.profiles import Profile, Start, Terms
from sessions.agent.outside.tool_server import PYTHON, ToolServer
from sessions.config import AgentConfig
from sessions.errors import AgentViewError
from sessions.tools.round_context import RoundContext

_NO_LIMIT = 1e9  # dollars; JSON has no infinity


@dataclass(frozen=True)
class AgentLaunch:
    job: RoundContext
    config: AgentConfig
    profile: Profile
    terms: Terms
    start: Start
    server: ToolServer

    @classmethod
    async def prepare(cls, job: RoundContext) -> "AgentLaunch":
        task = job.task
        assert task.agent
        config = resolve_agent(job.config, job.env, task.agent)
        profile = profile_of(task.agent, config)
        server = ToolServer(job.home.tool_socket(task.id), job.outputs)
        shares = task.lead and profile.cost == "holds"
        own = job.team.leads_share() if shares else task.ceiling.cost - (task.spent.cost or 0)
        daily = job.daily_budget() if profile.cost == "holds" else None
        terms = Terms(
            permissions=task.permissions,
            planning=task.planning,
            budget=min(own, daily or _NO_LIMIT, _NO_LIMIT),
            checkout=Path(task.repo),
            worktree=job.worktree,
            folder=job.home.task_folder(task.id) / "agent",
            env={**job.env, **config.env},
            server=server.command,
            team_folder=task.team_folder,
        )
        terms.folder.mkdir(parents=True, exist_ok=True)
        return cls(job, config, profile, terms, await asyncio.to_thread(profile.start, terms), server)

    @property
    def log(self) -> Path:
        return self.job.home.task_folder(self.job.task.id) / "agent.log"

    async def spawn(self) -> Process:
        job, config = self.job, self.config
        env = given_variables(config, job.env) | self.start.env
        # A task's own PATH leads to programs that the agent can write.
        path = config.env.get("PATH") or job.users_env["PATH"]
        argv = [shutil.which(config.command[0], path=path) or config.command[0], *config.command[1:]]
        argv += self.start.arguments
        if job.shell.sandbox:
            env["PATH"], argv = path, await asyncio.to_thread(self._enclosed, argv)
        with self.log.open("wb") as log:
            try:
                return await job.shell.spawn(argv, env, stderr=log)
            except OSError as error:
                hint = f"Install it, or mend `command` under [agents.{job.task.agent}] in config.toml."
                raise AgentViewError(f"Cannot start `{config.command[0]}`: {error.strerror}. {hint}") from error

    def _enclosed(self, argv: list[str]) -> list[str]:
        assert self.job.shell.sandbox
        state = self.profile.state(self.terms.env)
        for folder in (path for path in state if not path.suffix):
            folder.mkdir(parents=True, exist_ok=True)
        programs = [_installation(Path(word)) for word in argv if word.startswith("/")]
        readable = [*programs, PYTHON, Path(sys.base_prefix), self.terms.folder]
        return self.job.shell.sandbox.enclose(argv, writable=[*state, self.server.socket], readable=readable) or argv


def _installation(program: Path) -> Path:
    """All that it needs, in case it lies somewhere that the sandbox hides."""
    real = program.resolve()
    return next((folder for folder in reversed(real.parents) if folder.name == "node_modules"), real)
