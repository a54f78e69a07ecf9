"""The repository that a caller stands in, and the commands and MCP servers that it is trusted to run."""

import asyncio
import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sessions import toml
from sessions.errors import AgentViewError, NotTrustedError
from sessions.reports import McpServer, RepositoryInfo
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import facts
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Task
from sessions.text import listing, one_line, well_formed
from sessions.tools.guidance.sources import Omission
from sessions.tools.mcp.declared import DeclaredServers, described, read_declared
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import Checkout, branches, locate

FILE_NAME = ".agent-view.toml"
_MAX_FILE_BYTES = 100_000


class ProjectCommands(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    setup: str | None = None
    check: str | None = None
    run: str | None = None
    teardown: str | None = None

    def __post_init__(self) -> None:
        if any("\0" in text for text in self.given.values()):
            raise ValueError("A command has a NUL character")

    @property
    def given(self) -> dict[str, str]:
        return {name: text for name, text in msgspec.structs.asdict(self).items() if text}


@dataclass(frozen=True)
class Repositories:
    tasks: TaskRegistry

    async def checkout(self, caller: Caller) -> Checkout:
        """The user's checkout. From inside a task's worktree, it is the one that the task came from."""
        folder, within = caller.folder, f"{caller.folder}/"
        if task := next((task for task in self.tasks.open_tasks() if within.startswith(f"{task.worktree}/")), None):
            folder = Path(task.repo if Path(task.repo).is_dir() else task.git_dir)
        return await asyncio.to_thread(locate, Git(folder, caller.env))

    async def git_dir(self, caller: Caller) -> str:
        return str((await self.checkout(caller)).git_dir)

    async def commands(self, task: Task) -> ProjectCommands:
        return await self.trusted_commands(Path(task.repo), task.git_dir)

    async def trusted_commands(self, root: Path, git_dir: str) -> ProjectCommands:
        commands, digest = await asyncio.to_thread(_read, root / FILE_NAME)
        if not self._trusted(git_dir, digest if commands.given else ""):
            raise NotTrustedError(
                f"{root / FILE_NAME} has commands that you have not approved. Read them, then run `agent-view trust`."
            )
        return commands

    async def trusted_servers(self, root: Path, git_dir: str) -> DeclaredServers:
        """Unlike commands, servers that are not trusted hold up no task. A note takes their place."""
        declared = await asyncio.to_thread(read_declared, root)
        if self._trusted(git_dir, declared.digest):
            return declared
        notes = []
        for file in dict.fromkeys(str(server.file) for server in declared.servers.values()):
            names = listing([name for name, server in declared.servers.items() if server.file == file])
            notes.append(
                Omission(file, f"is not trusted as it stands ({names}). Read it, then run `agent-view trust`.")
            )
        return DeclaredServers(notes=notes + declared.notes)

    @calls.GetRepository.handler
    async def repository(self, call: calls.GetRepository, caller: Caller) -> RepositoryInfo:
        return (await self._look(caller))[0]

    @calls.Trust.handler
    async def trust(self, call: calls.Trust, caller: Caller) -> RepositoryInfo:
        found, digests = await self._look(caller)
        if call.digest not in (None, found.digest):
            what = f"{FILE_NAME} or an MCP server" if found.servers else FILE_NAME
            raise AgentViewError(f"{what} has changed since it was shown. Read it again before you trust it.")
        for digest in filter(None, digests):
            self._approve(found.git_dir, digest)
        return msgspec.structs.replace(found, trusted=True, servers_trusted=True)

    async def write(self, caller: Caller, commands: ProjectCommands) -> Path:
        """Make the file say this and trust it. Its comments stay. That trusts no MCP server, as none was shown."""
        checkout = await self.checkout(caller)
        path = checkout.root / FILE_NAME
        self._approve(str(checkout.git_dir), await asyncio.to_thread(_write, path, commands))
        return path

    @calls.ListFiles.handler
    async def files(self, call: calls.ListFiles, caller: Caller) -> list[str]:
        task = None if call.task is None else self.tasks.find(call.task)
        there = task and Path(task.worktree, ".git").exists()
        folder = Path(task.worktree) if task and there else (await self.checkout(caller)).root
        listing = ("ls-files", "--cached", "--others", "--exclude-standard", "--deduplicate")
        git = Git(folder, caller.env)
        return await asyncio.to_thread(lambda: sorted(map(well_formed, git.paths(*listing))))

    async def _look(self, caller: Caller) -> tuple[RepositoryInfo, tuple[str, str]]:
        """With the digests of its commands and of its servers, each of which is trusted by itself."""
        checkout = await self.checkout(caller)
        commands, of_file = await asyncio.to_thread(_read, checkout.root / FILE_NAME)
        declared = await asyncio.to_thread(read_declared, checkout.root)
        names = await asyncio.to_thread(branches, Git(checkout.root, caller.env))
        git_dir, of_commands = str(checkout.git_dir), of_file if commands.given else ""
        found = RepositoryInfo(
            root=str(checkout.root),
            git_dir=git_dir,
            branch=checkout.branch,
            branches=tuple(map(well_formed, names)),
            commands=commands.given,
            digest=of_file + declared.digest,
            trusted=self._trusted(git_dir, of_commands),
            servers=tuple(
                McpServer(name=name, file=str(server.file), text=described(server), remote=bool(server.url))
                for name, server in declared.servers.items()
            ),
            servers_trusted=self._trusted(git_dir, declared.digest),
            server_problems=tuple(str(note) for note in declared.notes if not note.intended),
        )
        return found, (of_commands, declared.digest)

    def _trusted(self, git_dir: str, digest: str) -> bool:
        """An empty digest stands for nothing to run."""
        return not digest or bool(self.tasks.store.get(facts.TRUST, f"{digest} {git_dir}"))

    def _approve(self, git_dir: str, digest: str) -> None:
        self.tasks.store.put(facts.TRUST, f"{digest} {git_dir}", True)


def _read(path: Path) -> tuple[ProjectCommands, str]:
    if not path.exists():
        return ProjectCommands(), ""
    if not path.is_file():
        raise AgentViewError(f"{path} is no ordinary file. Move it away.")
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise AgentViewError(f"{path} is over {_MAX_FILE_BYTES // 1000} kB. Move long commands into scripts.")
    content = path.read_bytes()
    try:
        commands = msgspec.convert(toml.loads(content.decode("utf-8-sig")), ProjectCommands)
    except (ValueError, msgspec.ValidationError) as error:
        raise AgentViewError(
            f"{path} cannot be used: {one_line(str(error))}. "
            'It takes setup, check, run and teardown, as in: check = "make"'
        ) from error
    return commands, hashlib.sha256(content).hexdigest()


def _write(path: Path, commands: ProjectCommands) -> str:
    import tomlkit

    present, digest = _read(path)
    if present.given == commands.given:
        return digest
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.is_file() else "")
    for name in present.given.keys() - commands.given.keys():
        del document[name]
    document.update({name: text for name, text in commands.given.items() if present.given.get(name) != text})
    content = tomlkit.dumps(document).encode()
    try:
        path.write_bytes(content)
    except OSError as error:
        raise AgentViewError(f"Cannot write {path}: {error.strerror}.") from error
    return hashlib.sha256(content).hexdigest()
