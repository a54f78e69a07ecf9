"""What can be taken for granted of any ACP agent. A well-known one has a subclass."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sessions import jsonc
from sessions.decoding import decode
from sessions.task import Permissions

SERVER_NAME = "agentview"  # letters alone, since agents make tools' names of it


@dataclass(frozen=True)
class Terms:
    """What an agent's process is started for."""

    permissions: Permissions
    planning: bool
    budget: float  # US dollars, until the task's limit
    checkout: Path
    worktree: Path
    folder: Path  # for files of ours that the agent must read
    env: Mapping[str, str]
    server: tuple[str, ...]  # the command of our MCP server
    team_folder: str | None = None

    @property
    def strict(self) -> bool:
        """Whether it must ask before every command and edit, whatever its settings allow."""
        return self.permissions != "full" or self.planning

    @property
    def sandboxed(self) -> bool:
        """Its own shell is then withheld. It has ours, which runs in the sandbox."""
        return self.permissions == "sandbox"


@dataclass(frozen=True)
class Start:
    """How it is told of those terms."""

    arguments: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)  # of its session
    modes: tuple[str, ...] = ()  # the first that it offers is set
    tools: tuple[str, ...] = ()  # of our working tools, in place of those that it lacks


class Predecessor(NamedTuple):
    """An abandoned adapter with the same command. It takes tasks, but heeds none of our settings."""

    package: str
    greeting: str  # the name that it gives


class Profile:
    command: tuple[str, ...] = ()
    package: str | None = None  # on npm
    program: str | None = None  # what people run in a terminal, where `command` is only its adapter
    log_in = "Log in to it in a terminal"
    refuses_when_logged_out = False  # others open a session regardless, and fail at its first prompt
    logged_out_status: int | None = None  # with which it exits when its log-in has lapsed
    predecessor: Predecessor | None = None
    can_be_held = False  # to asking, and so to a plan or the sandbox
    cost: Literal["holds", "late", "unknown", "never"] = "unknown"  # how it reports it
    keeps_cancelled_turns = False
    keeps_turns_cut_in_a_call = False  # if not those that are cancelled while its model answers
    fails_silently = False  # a model's empty or blocked reply ends its turn like any other
    patience: float = 50  # seconds that it is sure to wait for one of our tools
    renames: Mapping[str, str] = {}  # those of our tools that it must know by another name
    settings: tuple[str, ...] = ()  # globs of a project's files by which it could be made to run things

    def keys(self, env: Mapping[str, str]) -> tuple[str, ...]:
        """Those of ours that it can use in place of a log-in."""
        return ()

    def state(self, env: Mapping[str, str]) -> list[Path]:
        """Where it keeps its log-in and sessions, and so must be able to write."""
        return []

    def token(self, env: Mapping[str, str]) -> str | None:
        """The variable that logs it in, though it says that it is logged out."""
        return None

    def without_tools(self, checkout: Path, env: Mapping[str, str]) -> str | None:
        """Why it would ignore our MCP server, and what to do about it."""
        return None

    @property
    def upgrade(self) -> str:
        assert self.predecessor
        steps = f"npm uninstall --global {self.predecessor.package} && npm install --global {self.package}"
        return f"Its adapter is abandoned, and runs some commands unasked. Replace it: `{steps}`."

    def start(self, terms: Terms) -> Start:
        return Start(modes=("default",) if terms.strict else ())


def place(env: Mapping[str, str], variable: str, in_home: str) -> Path:
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), in_home))


def read_settings(path: Path) -> dict[str, Any]:
    """A file that is broken is for the agent to complain of."""
    with contextlib.suppress(OSError):
        if path.is_file():  # reading a pipe might never end
            return parse_settings(decode(path.read_bytes()).text)
    return {}


def parse_settings(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        return document if isinstance(document := jsonc.loads(text), dict) else {}
    return {}


def dig(document: object, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def on_top_of(env: Mapping[str, str], variable: str, settings: dict[str, Any]) -> dict[str, str]:
    """A variable that holds JSON, with whatever the user had in it."""
    return {variable: json.dumps(_merged(parse_settings(env.get(variable, "")), settings))}


def _merged(under: object, over: object) -> object:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}
