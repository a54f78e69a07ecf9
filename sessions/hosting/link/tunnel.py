"""One `ssh` to the host. It runs the bridge, carries the supervisor's socket, and is shared by git and tar."""

import contextlib
import itertools
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

import msgspec

from sessions.errors import AgentViewError, LinkDownError
from sessions.hosting import errands
from sessions.hosting.link import complaints
from sessions.hosts import ssh_command
from sessions.rpc.call import Call

_T = TypeVar("_T")

# pipx and uv install there, and a shell that only runs a command seldom has it on its PATH.
_BRIDGE = 'PATH="$PATH:$HOME/.local/bin"; export PATH; agent-view bridge || agent-view --version'
_UNATTENDED = ("-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ClearAllForwardings=yes")
_WATCHFUL = ("-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=2", "-o", "ControlPersist=no")
_START = "agent-view-output"
_ANSWER_SECONDS = 30
_PING_SECONDS = 5


class Tunnel:
    """`borrow` is the socket of a master connection that the user's own ssh keeps open, to go through that."""

    def __init__(self, destination: str, env: dict[str, str], *, borrow: str | None = None) -> None:
        self.destination, self.env, self._borrow = destination, env, borrow
        self._folder = Path(tempfile.mkdtemp(prefix="agent-view-", dir="/tmp"))  # a socket's path has to be short
        self.socket = self._folder / "supervisor"
        self._control = ("-S", borrow or str(self._folder / "ssh"))
        self._numbers, self._sending = itertools.count(), threading.Lock()
        self._awaited: dict[int, Future[errands.ErrandOutcome]] = {}
        self._forwards: list[str] = []
        self.closed = threading.Event()
        self._why = ""
        master = ("-o", f"ControlMaster={'no' if borrow else 'yes'}", *self._control, *_WATCHFUL)
        self._process = self._start(ssh_command(destination, _BRIDGE, *_UNATTENDED, *master))
        try:
            self.hello = self._await_hello()
            self.key_variables = self.hello.key_variables
            self.forward(str(self.socket), re.sub(r"[:\\]", r"\\\g<0>", self.hello.socket))
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._listen, daemon=True).start()
        if borrow:  # whose own settings decide when ssh gives up, which may be never
            threading.Thread(target=self._keep_pinging, daemon=True).start()

    def ask(self, errand: Call[_T], timeout: float | None = None) -> _T:
        assert self._process.stdin
        order = errands.Order(next(self._numbers), msgspec.Raw(msgspec.json.encode(errand)))
        answer = self._awaited[order.number] = Future()
        try:
            self.require_open()
            with self._sending:
                self._process.stdin.write(msgspec.json.encode(order) + b"\n")
                self._process.stdin.flush()
            outcome = answer.result(timeout)
        except OSError:  # a time-out too
            self.close()
            raise self.down() from None
        finally:
            del self._awaited[order.number]
        if outcome.error is not None:
            raise AgentViewError(f"On {self.destination}: {outcome.error}")
        result: _T = msgspec.json.decode(outcome.result, type=errand.result_type())
        return result

    def require_open(self) -> None:
        if self.closed.is_set():
            raise self.down()

    def confirm_open(self) -> None:
        """After a failure that may be the link's."""
        self.ask(errands.Ping(), _ANSWER_SECONDS)

    def down(self) -> LinkDownError:
        return complaints.link_down(self.destination, self._why)

    def command(self, script: str) -> list[str]:
        """Runs the script there, on this connection."""
        return ssh_command(self.destination, script, *self._sharing)

    def line_to_read(self, script: str) -> str:
        """The same for a shell here, less whatever the start-up files of the shell there print."""
        skip = f'while read -r line && [ "$line" != {_START} ]; do :; done'
        return f"{shlex.join(self.command(f'echo; echo {_START}; {script}'))} | {{ {skip}; cat; }}"

    def forward(self, here: str, there: str) -> None:
        if (done := self._tell_master("forward", f"{here}:{there}")).returncode:
            raise AgentViewError(f"ssh cannot forward {there} from {self.destination}: {done.stderr.strip()}")
        self._forwards.append(f"{here}:{there}")

    def close(self) -> None:
        self.closed.set()
        self._process.terminate()
        for answer in list(self._awaited.values()):
            with contextlib.suppress(Exception):  # it may have been answered meanwhile
                answer.set_exception(self.down())
        while self._borrow and self._forwards:
            self._tell_master("cancel", self._forwards.pop())
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def _sharing(self) -> tuple[str, ...]:
        return (*_UNATTENDED, *_WATCHFUL, "-o", "ControlMaster=no", *self._control)

    def _start(self, command: list[str]) -> "subprocess.Popen[bytes]":
        try:
            with (self._folder / "errors").open("wb") as errors:
                pipe = subprocess.PIPE
                return subprocess.Popen(command, env=self.env, stdin=pipe, stdout=pipe, stderr=errors)
        except FileNotFoundError:
            shutil.rmtree(self._folder)
            raise AgentViewError("ssh was not found. Install OpenSSH, and put it on your PATH.") from None

    def _tell_master(self, order: str, forward: str) -> "subprocess.CompletedProcess[str]":
        # With the user's config, the order would hold for its forwards too.
        command = ["ssh", "-F", "/dev/null", *self._control, "-O", order, "-L", forward, "--", self.destination]
        return subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def _await_hello(self) -> errands.Hello:
        assert self._process.stdout
        giving_up, printed = threading.Timer(_ANSWER_SECONDS, self._process.terminate), b""
        giving_up.start()
        try:
            for line in self._process.stdout:
                if line.startswith(errands.MARK):
                    return msgspec.json.decode(line.removeprefix(errands.MARK), type=errands.Hello)
                printed += line
        finally:
            giving_up.cancel()
        status = self._process.wait()
        raise complaints.no_bridge(self.destination, status, printed.decode(errors="replace"), self._errors())

    def _listen(self) -> None:
        assert self._process.stdout
        with contextlib.suppress(msgspec.DecodeError):  # the last line may be cut short
            for line in self._process.stdout:
                if line.startswith(errands.MARK):
                    outcome = msgspec.json.decode(line.removeprefix(errands.MARK), type=errands.ErrandOutcome)
                    with contextlib.suppress(Exception):  # its asker may have given up
                        self._awaited[outcome.number].set_result(outcome)
        self._why = self._errors()
        self.close()

    def _keep_pinging(self) -> None:
        with contextlib.suppress(LinkDownError):
            while not self.closed.wait(_PING_SECONDS):
                self.confirm_open()

    def _errors(self) -> str:
        with contextlib.suppress(OSError):
            return (self._folder / "errors").read_text(errors="replace")
        return ""


def open_tunnel(destination: str, env: dict[str, str]) -> Tunnel:
    """A host that wants a password or a second factor is reached through a connection that the user has opened."""
    try:
        return Tunnel(destination, env)
    except LinkDownError:
        settings = subprocess.run(["ssh", "-G", "--", destination], env=env, capture_output=True, text=True).stdout
        if not ((master := re.search(r"^controlpath (.+)", settings, re.M)) and Path(master[1]).is_socket()):
            raise
    return Tunnel(destination, env, borrow=master[1])
