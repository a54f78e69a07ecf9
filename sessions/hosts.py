"""Which host runs a repository's tasks."""

import zlib
from pathlib import Path

import msgspec

from sessions.errors import AgentViewError
from sessions.git_dirs import HOST_FILE
from sessions.home import Home

NONE_ADDED = "This repository has no host. Add one with `agent-view host add DESTINATION`."


class Host(msgspec.Struct, frozen=True, kw_only=True):
    """The machine that has a repository's supervisor and worktrees."""

    destination: str  # as `ssh` takes it
    path: str  # of the repository's checkout there


class _Record(Host, frozen=True, kw_only=True):
    git_dir: str  # in which it was written


class HostStatus(Host, frozen=True, kw_only=True):
    connected: bool = False
    version: str | None = None  # of Agent View there
    problem: str | None = None  # why the link is down
    held: dict[str, str] = {}  # the branches that differ between here and there, each with the cause and the next step
    notes: tuple[str, ...] = ()  # what else is worth knowing


def read(git_dir: Path) -> Host | None:
    return (record := _read(git_dir)) and Host(destination=record.destination, path=record.path)


def original_of(git_dir: Path) -> Path | None:
    """The repository that this one was copied from, with its host. One that was moved has none."""
    if (record := _read(git_dir)) and (original := Path(record.git_dir)) != git_dir:
        return original if _read(original) == record and not original.samefile(git_dir) else None
    return None


def _read(git_dir: Path) -> _Record | None:
    file = git_dir / HOST_FILE
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Record)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise AgentViewError(f"Cannot read {file}: {error}. Delete it, then run `agent-view host add`.") from None


def write(git_dir: Path, host: Host | None) -> None:
    file = git_dir / HOST_FILE
    if host is None:
        return file.unlink(missing_ok=True)
    record = _Record(destination=host.destination, path=host.path, git_dir=str(git_dir))
    (draft := file.with_suffix(".new")).write_bytes(msgspec.json.encode(record))
    draft.replace(file)
    return None


def link_home(home: Home, git_dir: Path) -> Home:
    """Where the process that links this repository to its host has its socket, lock and log."""
    return Home(home.config_file, home.data / "links" / f"{zlib.crc32(bytes(git_dir)):08x}")


def ssh_command(destination: str, script: str, *options: str) -> list[str]:
    """The script goes to `sh`, whichever shell the user has there."""
    import shlex

    return ["ssh", "-o", "RemoteCommand=none", *options, "--", destination, f"sh -c {shlex.quote(script)}"]
