"""Where Agent View keeps its files."""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

_MAX_SOCKET_PATH = 100  # bytes; the kernel allows 104 on macOS and 108 on Linux


class Home(NamedTuple):
    config_file: Path
    data: Path
    spaceless: Path | None = None  # for the worktrees, since many a build breaks in a path that has a space

    @classmethod
    def locate(cls, env: Mapping[str, str]) -> "Home":
        if named := env.get("AGENT_VIEW_HOME"):
            folder = Path(named).expanduser().resolve()
            return cls(folder / "config.toml", folder)
        import platformdirs

        config, data = platformdirs.user_config_path("agent-view"), platformdirs.user_data_path("agent-view")
        plain = Path.home().resolve() / ".agent-view"
        return cls(
            config / "config.toml", data.resolve(), plain if " " in str(data) and " " not in str(plain) else None
        )

    @property
    def state(self) -> Path:
        """The database, the lock and the supervisor's log."""
        return self.data / "state"

    @property
    def database(self) -> Path:
        return self.state / "tasks.db"

    @property
    def lock(self) -> Path:
        return self.state / "supervisor.lock"

    @property
    def pid(self) -> Path:
        return self.state / "supervisor.pid"

    @property
    def handover(self) -> Path:
        """While this is fresh, the lock is kept for the successor that has been given the tasks' secrets."""
        return self.state / "handover"

    @property
    def log(self) -> Path:
        return self.state / "supervisor.log"

    @property
    def staging(self) -> Path:
        """The exports and imports that are under way."""
        return self.state / "travel"

    @property
    def socket(self) -> Path:
        path = self.state / "supervisor.sock"
        if len(bytes(path)) <= _MAX_SOCKET_PATH:
            return path
        return Path(f"/tmp/agent-view-{os.getuid()}-{zlib.crc32(bytes(path)):08x}", path.name)

    def tool_socket(self, task_id: str) -> Path:
        """Where the task's outside agent reaches our tools."""
        return self.socket.with_name(f"{task_id}.sock")

    @property
    def worktrees(self) -> Path:
        return (self.spaceless or self.data) / "worktrees"

    @property
    def trash(self) -> Path:
        return self.data / "trash"

    @property
    def tasks(self) -> Path:
        return self.data / "tasks"

    def task_folder(self, task_id: str) -> Path:
        """A task's files that are no part of its diff."""
        return self.tasks / task_id

    def sandbox(self, task_id: str) -> Path:
        """The temporary files and caches of the task's confined commands."""
        return self.task_folder(task_id) / "sandbox"

    def team_folder(self, lead_id: str) -> Path:
        """What a lead and its parts share outside git."""
        return self.task_folder(lead_id) / "team"

    def outputs(self, task_id: str) -> Path:
        """The whole output of the task's commands and tools, a file for each."""
        return self.task_folder(task_id) / "output"
