"""One stay of a task on a worker: its mirror there, and the files that go to and fro with each command."""

import os
import secrets
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO, Protocol, TypeVar

from sessions.config import SandboxConfig
from sessions.errors import AgentViewError
from sessions.masking import Mask
from sessions.text import head_and_tail, listing, well_formed
from sessions.workspace.cluster import describing, messages
from sessions.workspace.cluster.line import WorkerLine
from sessions.workspace.cluster.record import MirrorRecord, PastSetup
from sessions.workspace.cluster.side import Side
from sessions.workspace.cluster.tracking import follow_in_index
from sessions.workspace.cluster.wire import new_cargo
from sessions.workspace.execution.executor import Finished
from sessions.workspace.execution.output import Output
from sessions.workspace.git.trees import differences
from sessions.workspace.worktree.worktree import Worktree

_T = TypeVar("_T")
_SHA1_DIGITS = 40
_STOPPED = "The task was stopped."


class HomeSide(Protocol):
    """What the supervisor lends for one task."""

    @property
    def worktree(self) -> Worktree: ...

    def in_turn(self, work: Callable[[Worktree], _T]) -> Awaitable[_T]:
        """In a thread, once no other git work is under way on the worktree."""

    def waiting(self, is_waiting: bool) -> None: ...

    def placed(self, worker: str | None) -> None: ...

    def tell(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...


class Tenancy:
    """After any error, the two sides may differ in ways that it does not know of, so its line must be closed."""

    def __init__(self, line: WorkerLine, home: HomeSide, mask: Mask) -> None:
        self.line, self._home, self._mask = line, home, mask
        self.busy = False  # something was left running
        self._called_off = False
        self._side = Side(is_home=True)
        self._commits: set[str] = set()
        self._record = MirrorRecord.read(home.worktree.folder)

    async def move_in(self) -> None:
        same = self._record.worktree == bytes(self._home.worktree.path)
        await self._open(self._record.mirror if same else None)

    async def run(
        self,
        launching: messages.Launching,
        sandbox: SandboxConfig,
        output: Path,
        on_output: Callable[[str], None] | None,
    ) -> Finished | None:
        """None if it was called off."""
        record, self._called_off = self._record, False
        if record.setups and not record.equipped and not launching.bare:
            await self._equip(sandbox, output.parent, on_output)
        if launching.installs and launching.bare:
            record.setups = []
            record.write(self._home.worktree.folder)
        answer, ran_on = await self._send(launching, sandbox, output, on_output)
        await self._bring_home(answer)
        if launching.installs and answer.finished and not answer.finished.status:
            record.setups, record.equipped = [*record.setups, ran_on], True
            record.write(self._home.worktree.folder)
        return answer.finished

    def call_off(self) -> None:
        self._called_off = True
        self.line.call_off()

    async def collect(self, *, end_background: bool) -> None:
        answer = await self.line.ask(messages.Collect(end_background))
        assert isinstance(answer, messages.Collected)
        if end_background:
            self.line.in_background.clear()
        await self._bring_home(answer)

    async def _open(self, keep: str | None) -> None:
        worktree, record = self._home.worktree, self._record
        object_format = "sha1" if len(worktree.task.base) == _SHA1_DIGITS else "sha256"
        state = await self.line.ask(messages.OpenMirror(keep, object_format))
        assert isinstance(state, messages.MirrorState)
        if state.tree and not await self._home.in_turn(lambda own: own.repository_has(state.tree or "")):
            return await self._open(None)  # its last changes never got here
        self._side, self._commits = Side(is_home=True, tree=state.tree, files=state.files), set(state.commits)
        record.equipped &= state.id == record.mirror
        record.worktree, record.node, record.mirror = bytes(worktree.path), self.line.node, state.id
        return record.write(worktree.folder)

    async def _equip(self, sandbox: SandboxConfig, outputs: Path, on_output: Callable[[str], None] | None) -> None:
        """On the files that each set-up first ran on, so that none runs unconfined on what an agent wrote since."""
        self._home.tell(f"The worker {self.line.name} is new to this task, so the set-up runs there first.")
        await self._open(None)
        for setup in self._record.setups:
            output = outputs / f"setup-{secrets.token_hex(4)}.log"
            finished = (await self._send(setup.launching, sandbox, output, on_output, again=setup))[0].finished
            if not finished:
                raise AgentViewError(_STOPPED)
            if finished.status:
                raise AgentViewError(
                    f"The set-up failed on the worker {self.line.name}. Put it right, run `agent-view setup "
                    f"{self._home.worktree.task.id}`, then continue the task.\n{head_and_tail(finished.text, 1000)}"
                )
            await self._open(self._record.mirror)
        self._record.equipped = True
        self._record.write(self._home.worktree.folder)

    async def _send(
        self,
        launching: messages.Launching,
        sandbox: SandboxConfig,
        output: Path,
        on_output: Callable[[str], None] | None,
        again: PastSetup | None = None,
    ) -> tuple[messages.Collected, PastSetup]:
        """Also gives the files that it ran on."""
        with new_cargo() as cargo:
            lineage, shipment = await self._home.in_turn(lambda worktree: self._pack(worktree, cargo, again))
            ran_on = PastSetup(launching, shipment.tree, dict(self._side.files))
            if self._side.withheld:
                self._home.warn(f"Not sent to the cluster, as a model's key is in it: {_named(self._side.withheld)}")
            if self._called_off:
                raise AgentViewError(_STOPPED)
            circumstances = describing.circumstances_of(self._home.worktree, sandbox)
            self.line.outputs[output.name] = sink = Output(output, on_output, self._mask)
            request = messages.RunThere(launching, output.name, circumstances, lineage, shipment, collect=not again)
            try:
                answer = await self.line.ask(request, cargo)
            finally:
                text = sink.excerpt()
        assert isinstance(answer, messages.Collected)
        finished = answer.finished and replace(answer.finished, text=text or self._mask.hide(answer.finished.text))
        return messages.Collected(finished, answer.shipment, answer.overruled, answer.busy), ran_on

    def _pack(
        self, worktree: Worktree, cargo: IO[bytes], again: PastSetup | None
    ) -> tuple[messages.Lineage, messages.Shipment]:
        if not self._side.tree:
            describing.require_portable(worktree.git, worktree.git_dir)
        (tree, files), lineage = self._side.look(worktree), describing.lineage_of(worktree)
        if again:
            if not worktree.repository_has(again.tree):
                raise AgentViewError(f"The set-up has to run again. Run `agent-view setup {worktree.task.id}`.")
            tree, files = again.tree, dict(files.items() & again.files.items())
        commits, keys = {lineage.head, lineage.base} - self._commits, [key.encode() for key in self._mask.keys]
        describing.require_no_key(worktree.repository, self._mask.keys, tree, since=self._side.tree)
        for commit in commits:
            describing.require_no_key(worktree.repository, self._mask.keys, commit, since=tree)
        self._commits |= commits
        return lineage, self._side.pack(worktree, tree, files, cargo, commits, keys)

    async def _bring_home(self, answer: messages.Collected) -> None:
        self.busy, shipment = answer.busy, answer.shipment
        assert shipment

        def take(worktree: Worktree) -> list[bytes]:
            self._side.unpack(worktree, shipment, cargo)
            before, overruled = self._side.tree, self._side.take(worktree, shipment, cargo)
            if before and before != shipment.tree:
                changes = differences(worktree.repository, before, shipment.tree)
                follow_in_index(worktree, (one for one in changes if os.fsencode(one.path) not in overruled))
            return overruled

        with self.line.unload() as cargo:
            has_news = shipment.tree != self._side.tree or shipment.files or shipment.removed
            overruled = [*answer.overruled, *(await self._home.in_turn(take) if has_news else ())]
        if overruled:
            self._home.warn(f"Changed both here and on the worker, whose change was dropped: {_named(overruled)}")


def _named(paths: Iterable[bytes]) -> str:
    return well_formed(listing(sorted(map(os.fsdecode, paths)), 5))
