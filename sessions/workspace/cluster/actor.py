"""What Ray runs on a worker. It is sent whole, and imports nothing of ours, so it can say that we are not installed."""

import socket
import subprocess
import sys
import tempfile

_BLOCK = 1 << 18


class Conduit:
    """Holds a task's share of the worker, and passes bytes to and from its runner."""

    def start(self, task_id: str) -> str | None:
        """Returns why it could not."""
        import ray

        self._runner, theirs = socket.socketpair()
        program = [sys.executable, "-E", "-P", "-m", "sessions.workspace.cluster.guard"]
        with theirs, tempfile.TemporaryFile() as errors:
            argv = [*program, task_id, ray.get_runtime_context().get_node_id()]
            subprocess.run(argv, stdin=theirs.fileno(), stdout=errors, stderr=errors, cwd="/", check=False)
            theirs.close()
            if self._runner.recv(1, socket.MSG_PEEK):
                return None
            errors.seek(0)
            last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"{sys.executable} on {socket.gethostname()} says: {last_words or 'nothing'}"

    def read(self) -> bytes:
        return self._runner.recv(_BLOCK)

    def write(self, data: bytes) -> None:
        self._runner.sendall(data)
