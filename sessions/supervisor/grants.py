"""The command prefixes that the user always allows, for each repository."""

from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.store import Store
from sessions.supervisor.commands import Caller, command
from sessions.supervisor.repositories import Repositories


@dataclass(frozen=True)
class Grants:
    store: Store
    repositories: Repositories

    def of(self, git_dir: str) -> list[str]:
        return self.store.recall("grants", git_dir, list[str]) or []

    def add(self, git_dir: str, prefix: str) -> None:
        self.store.remember("grants", git_dir, sorted({*self.of(git_dir), prefix}))

    @command
    async def grants(self, caller: Caller) -> list[str]:
        return self.of(await self.repositories.git_dir(caller))

    @command
    async def revoke(self, caller: Caller, prefix: str) -> list[str]:
        git_dir = await self.repositories.git_dir(caller)
        if prefix not in self.of(git_dir):
            raise AgentViewError(f"`{prefix}` is not granted here. `agent-view grants` lists what is.")
        self.store.remember("grants", git_dir, [kept for kept in self.of(git_dir) if kept != prefix])
        return self.of(git_dir)
