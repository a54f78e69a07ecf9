"""Whether a task could run on the cluster: for a dispatch, and for `doctor`."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from sessions.config import Config
from sessions.errors import AgentViewError
from sessions.reports import Finding
from sessions.supervisor.core.environments import without_keys
from sessions.supervisor.worktrees.placement import Placement
from sessions.text import count
from sessions.workspace.cluster.access import ClusterAccess
from sessions.workspace.cluster.describing import require_portable
from sessions.workspace.git.gateway import Git


async def require_cluster(
    access: ClusterAccess, config: Config, env: Mapping[str, str], place: Placement, agent: str | None
) -> None:
    if agent:
        raise AgentViewError(
            f"{agent} runs its own commands, on this machine, so they cannot go to the cluster. "
            "Leave out --on, or use the built-in agent with --model."
        )
    env = without_keys(config.key_variables, env)
    access.settings(env)
    if (Path(place.repo) / ".git").exists():
        await asyncio.to_thread(require_portable, Git(Path(place.repo), env), Path(place.git_dir))
    await access.capacity(env)


async def examine_cluster(access: ClusterAccess, config: Config, env: Mapping[str, str]) -> list[Finding]:
    if not config.cluster:
        return []
    try:
        found = await access.capacity(without_keys(config.key_variables, env))
    except AgentViewError as error:
        return [Finding("cluster", "warning", str(error))]
    room = f"{count(found.workers, 'worker')}, with room for {count(found.at_once, 'task')} at once"
    return [Finding("cluster", "ok", f"{config.cluster.address} has {room}.")]
