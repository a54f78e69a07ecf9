"""The command prefixes that the user always allows, for each repository."""

from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import Store, facts
from sessions.supervisor.worktrees.repositories import Repositories


@dataclass(frozen=True)
class Grants:
    store: Store
    repositories: Repositories

    def of(self, git_dir: str) -> list[str]:
        return self.store.get(facts.GRANTS, git_dir) or []

    def add(self, git_dir: str, prefix: str) -> None:
        self.store.put(facts.GRANTS, git_dir, sorted({*self.of(git_dir), prefix}))

    @calls.ListGrants.handler
    async def grants(self, call: calls.ListGrants, caller: Caller) -> list[str]:
        return self.of(await self.repositories.git_dir(caller))

    @calls.Revoke.handler
    async def revoke(self, call: calls.Revoke, caller: Caller) -> list[str]:
        git_dir = await self.repositories.git_dir(caller)
        if call.prefix not in self.of(git_dir):
            raise AgentViewError(f"`{call.prefix}` is not granted here. `agent-view grants` lists what is.")
        self.store.put(facts.GRANTS, git_dir, [kept for kept in self.of(git_dir) if kept != call.prefix])
        return self.of(git_dir)
