"""A host: a real sshd on loopback with a home of its own, behind a wire that can be slowed and cut."""

import contextlib
import os
import queue
import shutil
import socket
import subprocess
import time
from pathlib import Path

from sessions.client import Client
from tests.support.flaky_link import hang_up, spawn
from tests.support.project import COMMAND, eventually

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


class Wire:
    """A TCP proxy. `delay` is in seconds, each way."""

    def __init__(self, port):
        self._server, self._listener = ("127.0.0.1", port), socket.create_server(("127.0.0.1", 0))
        self.port, self.delay, self.connections = self._listener.getsockname()[1], 0, 0
        self._down, self._sockets, self._dead = False, [], set()
        spawn(self._accept)

    def cut(self):
        """Ends every connection, and each new one until `mend`."""
        self._down = True
        for each in self._sockets.copy():
            hang_up(each)

    def mend(self):
        self._down = False

    def fall_silent(self):
        """The open connections never carry anything again, as after a night's sleep."""
        self._dead |= set(self._sockets)

    def close(self):
        hang_up(self._listener)
        self.cut()
        for each in (self._listener, *self._sockets):
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self.connections += 1
                self._sockets += [near, far := socket.create_connection(self._server)]
                for source, sink in ((near, far), (far, near)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    spawn(self._read, source, on_the_way := queue.SimpleQueue())
                    spawn(self._write, sink, on_the_way)

    def _read(self, source, on_the_way):
        with contextlib.suppress(OSError):
            while not self._down and (data := source.recv(1 << 18)):
                on_the_way.put((time.monotonic() + self.delay, data))
        on_the_way.put((0, b""))

    def _write(self, sink, on_the_way):
        with contextlib.suppress(OSError):
            while (packet := on_the_way.get())[1]:
                time.sleep(max(packet[0] - time.monotonic(), 0))
                if sink not in self._dead:
                    sink.sendall(packet[1])
        if sink not in self._dead:
            hang_up(sink)


class Box:
    """Makes `ssh box` work in the project's environment. Programs in `bin` come first on the host's PATH."""

    def __init__(self, project, sshd_config=""):
        self.project, self.folder = project, project.folder / "box"
        self.repo, self.home, self.bin = self.folder / "shop", self.folder / "av", self.folder / "bin"
        self.bin.mkdir(parents=True)
        (self.bin / "agent-view").symlink_to(COMMAND)
        self.env = {
            "HOME": str(self.folder),
            "AGENT_VIEW_HOME": str(self.home),
            "WHERE": "box",
            "GIT_CONFIG_NOSYSTEM": "1",
            "PATH": f"{self.bin}:/usr/local/bin:/usr/bin:/bin",
        }
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self.folder / key], check=True)
        self.wire = Wire(self._start_sshd(sshd_config))
        self.ssh_config = self.folder / "ssh_config"
        self.ssh_config.write_text(
            f"Host box\nHostName 127.0.0.1\nPort {self.wire.port}\nIdentityFile {self.folder}/user\n"
            f"UserKnownHostsFile {self.folder}/known\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n"
            "IdentitiesOnly yes\nHost * !box\nProxyCommand false\n"
        )
        program(project.folder / "bin/ssh", f'exec {shutil.which("ssh")} -F {self.ssh_config} "$@"')
        project.env["PATH"] = f"{project.folder}/bin:{project.env['PATH']}"

    def add(self):
        return self.project.client.add_host("box", self.repo)

    @property
    def client(self):
        """As someone who has logged in there."""
        return Client(self.repo if self.repo.exists() else self.folder, self.env)

    def git(self, *args):
        return self.project.git(*args, cwd=self.repo)

    def cut(self):
        """Returns once the link knows."""
        self.wire.cut()
        eventually(lambda: not self.project.client.host_status(refresh=False).connected)

    def close(self):
        self.wire.cut()
        self.project.client.remove_host()
        self.client.stop_supervisor()
        self.wire.close()
        self._sshd.terminate()
        self._sshd.wait()

    def _start_sshd(self, more):
        Path("/run/sshd").mkdir(exist_ok=True)
        log = self.folder / "sshd.log"
        while True:
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            (self.folder / "sshd_config").write_text(
                f"{more}\nListenAddress 127.0.0.1:{port}\nHostKey {self.folder}/host\nStrictModes no\nPidFile none\n"
                f"AuthorizedKeysFile {self.folder}/user.pub\nPasswordAuthentication no\n"
                "KbdInteractiveAuthentication no\n"
                f"SetEnv {' '.join(f'{name}={value}' for name, value in self.env.items())}\n"
            )
            log.write_text("")
            self._sshd = subprocess.Popen([SSHD, "-D", "-f", self.folder / "sshd_config", "-E", log])
            eventually(lambda: "listening" in log.read_text() or self._sshd.poll() is not None)
            if self._sshd.poll() is None:
                return port
            assert "Address already in use" in log.read_text(), log.read_text()


def program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
