"""A repository's tie to its host: adding it, keeping it up, saying how it stands, and removing it."""

import contextlib
import threading

from msgspec.structs import asdict, replace

from sessions import hosts
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.hosting.link import adding, complaints
from sessions.hosting.link.mirror import Mirror
from sessions.hosting.link.redialler import Redialler
from sessions.hosting.link.relay import Relay
from sessions.hosting.link.supervisor import HostsSupervisor
from sessions.hosting.link.tunnel import Tunnel
from sessions.hosts import Host, HostStatus
from sessions.rpc import calls, host_calls, transport
from sessions.rpc.call import Caller
from sessions.rpc.peer import Peer
from sessions.rpc.subscription import ask
from sessions.supervisor.serving.succession import release
from sessions.task import Task
from sessions.text import count
from sessions.version import __version__
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import Checkout, locate


class Keeper:
    def __init__(self, home: Home) -> None:
        self._home, self._changing = home, threading.RLock()
        self._checkout: Checkout | None = None
        self._host: Host | None = None
        self._relay: Relay | None = None
        self._trouble: str | None = None  # with the repository at either end

    def relay(self, caller: Caller) -> Relay:
        with self._changing:
            checkout = self._checkout = self._checkout or locate(Git(caller.folder, caller.env))
            if not (host := hosts.read(checkout.git_dir)):
                raise AgentViewError(hosts.NONE_ADDED)
            if host != self._host or not self._relay:
                _require_no_copy(checkout)
                hosts.write(checkout.git_dir, host)  # where the repository now is
                self.close()
                mirror = Mirror(checkout, host.path, self._home, caller.env)
                self._host, self._relay = host, Relay(Redialler(host.destination, caller.env), mirror, self._home)
            self._relay.line.env = caller.env
            return self._relay

    @property
    def has_host(self) -> bool:
        with self._changing, contextlib.suppress(AgentViewError):
            return bool(self._checkout and hosts.read(self._checkout.git_dir))
        return False

    def keep_up(self, *, asked: bool = False) -> None:
        """Open the tunnel if need be, and let commits cross."""
        if relay := self._relay:
            try:
                relay.mirror.level(tunnel := relay.line.tunnel(repeated=not asked), look=True)
                relay.apps.restore(tunnel)
                self._trouble = None
            except AgentViewError as error:
                self._trouble = str(error)

    def is_needed(self) -> bool:
        """Whether work may yet land there by itself, or an app may be open in the user's browser."""
        if (relay := self._relay) and (tunnel := relay.line.present):
            with contextlib.suppress(AgentViewError):
                return any(task.under_way or task.merging or task.app for task in _open_tasks(relay, tunnel))
        return False

    def add(self, call: host_calls.AddHost, caller: Caller) -> HostStatus:
        with self._changing:
            checkout = locate(Git(caller.folder, caller.env))
            adding.require_fit(checkout, call.destination, call.path)
            if known := hosts.read(checkout.git_dir):
                _require_no_copy(checkout)
                if call.destination != known.destination or call.path not in (None, known.path):
                    where = f"{known.destination}:{known.path}"
                    raise AgentViewError(f"This repository's tasks run on {where}. Run `agent-view host remove` first.")
                call = replace(call, path=known.path)
            line = Redialler(call.destination, caller.env)
            try:
                host, relay, notes = self._set_up(line, checkout, call.path, caller, again=bool(known))
            except BaseException:
                line.close()
                raise
            hosts.write(checkout.git_dir, host)
            self.close()
            self._checkout, self._host, self._relay, self._trouble = checkout, host, relay, None
            return self._status(*notes)

    def status(self, call: host_calls.GetHostStatus, caller: Caller) -> HostStatus:
        relay = self.relay(caller)
        if call.refresh:
            had_tunnel = relay.line.present
            self.keep_up(asked=True)
            if had_tunnel and not relay.line.present:  # it had died unnoticed
                self.keep_up(asked=True)
        return self._status()

    def push(self, branch: str, caller: Caller) -> HostStatus:
        relay = self.relay(caller)
        mirror, tunnel = relay.mirror, relay.line.tunnel()
        with mirror.turn:
            if mirror.looked_through is None:
                mirror.level(tunnel, [branch])
            mirror.branches.overwrite(mirror.traffic(tunnel), branch)
            mirror.level(tunnel, look=True)
            if held := mirror.branches.held.get(branch):
                raise AgentViewError(held.text)
        return self._status()

    def remove(self, caller: Caller) -> HostStatus:
        """It works while the link is down too."""
        with self._changing:
            checkout = locate(Git(caller.folder, caller.env))
            if hosts.original_of(checkout.git_dir) and (host := hosts.read(checkout.git_dir)):
                hosts.write(checkout.git_dir, None)
                return HostStatus(**asdict(host))
            last, relay = self.status(host_calls.GetHostStatus(), caller), self.relay(caller)
            note = f"Its tasks stay on {last.destination}, with any work that has not arrived."
            if tunnel := relay.line.present:
                with contextlib.suppress(AgentViewError):
                    left = _open_tasks(relay, tunnel, start=True)
                    note = f"{last.destination} keeps {count(len(left), 'open task')}." if left else ""
            assert self._checkout
            with relay.mirror.turn:
                hosts.write(self._checkout.git_dir, None)
                self.close()
                relay.mirror.branches.forget()
            return replace(last, connected=False, notes=(f"{note} Add it again to get back to them.",) if note else ())

    def supervisor_pid(self, call: host_calls.GetHostsPid, caller: Caller) -> int | None:
        relay = self.relay(caller)
        supervisor = HostsSupervisor(relay.line.tunnel(), relay.mirror.path, {})
        return transport.ask_if_running(supervisor, calls.ShutDown() if call.stop else calls.GetPid())

    def close(self) -> None:
        if relay := self._relay:
            self._relay = None
            relay.line.close()

    def _set_up(
        self, line: Redialler, checkout: Checkout, path: str | None, caller: Caller, *, again: bool
    ) -> tuple[Host, Relay, list[str]]:
        tunnel, git = line.tunnel(), Git(checkout.root, caller.env)
        if release(tunnel.hello.version) < release(__version__):
            raise AgentViewError(complaints.too_old(line.destination, tunnel.hello.version))
        path, notes = adding.prepare(tunnel, git, checkout, path, self._home)
        relay = Relay(line, mirror := Mirror(checkout, path, self._home, caller.env), self._home)
        if not again:
            mirror.branches.forget()
        mirror.level(tunnel, filter(None, [checkout.branch]))
        try:
            mirror.resemble(tunnel, checkout)
        except AgentViewError:
            mirror.require_sent(checkout.branch)  # the cause, if there is one
            raise
        notes += adding.check_out_submodules(tunnel, git, path)
        mirror.level(tunnel, {task.target for task in _open_tasks(relay, tunnel, start=True) if task.target})
        if not HostsSupervisor(tunnel, path, caller.env).ask(calls.GetRepository()).trusted:
            notes.append("The commands in .agent-view.toml are not yet approved there. Run `agent-view trust`.")
        return Host(destination=line.destination, path=path), relay, notes + self._left_here(caller)

    def _left_here(self, caller: Caller) -> list[str]:
        if not self._home.database.exists():
            return []
        with contextlib.suppress(AgentViewError):
            if tasks := ask(Peer(self._home, caller), calls.ListTasks()):
                return [f"This machine keeps {count(len(tasks), 'open task')}, out of sight until `host remove`."]
        return []

    def _status(self, *notes: str) -> HostStatus:
        assert self._host and self._relay
        line = self._relay.line
        problem, version = self._trouble, None
        if tunnel := line.present:
            if release(version := tunnel.hello.version) < release(__version__):
                notes = (*notes, complaints.too_old(line.destination, version))
        else:
            problem = str(line.failure or complaints.link_down(line.destination, ""))
        held = {name: it.text for name, it in self._relay.mirror.branches.held.copy().items()}
        connected = tunnel is not None
        return HostStatus(
            **asdict(self._host), connected=connected, version=version, problem=problem, held=held, notes=notes
        )


def _require_no_copy(checkout: Checkout) -> None:
    """What is committed in a copy would reach the original by way of the host."""
    if original := hosts.original_of(checkout.git_dir):
        raise AgentViewError(
            f"This repository is a copy of {original}, whose host it names. Run `agent-view host remove` here."
        )


def _open_tasks(relay: Relay, tunnel: Tunnel, *, start: bool = False) -> list[Task]:
    supervisor = HostsSupervisor(tunnel, relay.mirror.path, relay.line.env)
    running = start or transport.ask_if_running(supervisor, calls.GetPid())
    return supervisor.ask(calls.ListTasks()) if running else []
