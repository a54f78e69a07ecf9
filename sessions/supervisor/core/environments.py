"""Each task runs with the environment of the command that dispatched it. Its secrets are kept in memory only."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Collection, Mapping

from msgspec.structs import replace

from sessions.config import load_config
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.home import Home
from sessions.masking import Mask, looks_secret
from sessions.providers.route import ROUTE_VARIABLES
from sessions.store import facts
from sessions.store.facts import StoredEnvironment
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Task
from sessions.text import listing

Env = dict[str, str]

_ENDPOINT_VARIABLES = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")
# These belong to a terminal, not to a task, so any value will do, or none.
_OF_THE_TERMINAL = re.compile(r"(SSH|GNOME|KITTY|STARSHIP|VSCODE)_\w+|\w*ASKPASS|XAUTHORITY")
_SHORTEST_KEY = 12  # placeholders such as "none" or "1" are no secret, and match other variables by chance


class Environments:
    def __init__(self, tasks: TaskRegistry, home: Home, starter: Env, handed_over: dict[str, Env]) -> None:
        """After a restart, secrets come from the previous supervisor or from the command that started this one."""
        self._tasks, self._store, self._home, self._starter = tasks, tasks.store, home, starter
        self.in_memory = handed_over

    def adopt(self, task_id: str, env: Env, lost: Mapping[str, str] | None = None) -> None:
        """`lost` has the marks of secrets that the task should have too."""
        keys = self._key_variables(env) & env.keys()
        seen = without_keys(keys, env)
        secret = {name for name, value in seen.items() if looks_secret(name, value)}
        plain = {name: value for name, value in seen.items() if name not in secret}
        marks = {**(lost or {}), **{name: _mark(env[name]) for name in secret}}
        withheld = sorted((env.keys() | marks.keys()) - plain.keys())
        self._store.put(
            facts.ENVIRONMENT, task_id, StoredEnvironment(plain, withheld, sorted(keys), _endpoints(env), marks)
        )
        self.in_memory[task_id] = env

    def inherit(self, task_id: str, source: Task) -> None:
        self._store.put(facts.ENVIRONMENT, task_id, self._stored(source))
        self.in_memory[task_id] = self.of(source)

    def drop(self, task_id: str) -> None:
        self._store.drop(facts.ENVIRONMENT, task_id)
        self.in_memory.pop(task_id, None)

    def of(self, task: Task) -> Env:
        if task.id not in self.in_memory:
            stored = self._stored(task)
            offered = _secrets(stored, self._starter)
            same = {name: value for name, value in offered.items() if not _differs(stored, name, value)}
            self.in_memory[task.id] = stored.plain | same
        return self.in_memory[task.id]

    def keyless(self, task: Task) -> Env:
        env = self.of(task)
        return without_keys(self._key_variables(env) | set(self._stored(task).keys), env)

    def mask(self, task: Task) -> Mask:
        env = self.of(task)
        return Mask(env.get(name, "") for name in self._key_variables(env) | set(self._stored(task).keys))

    def replenish(self, task: Task, offered: Env) -> None:
        """Take the secrets that were lost in a restart from a command of the user's that names the task.

        One that it sets to nothing is given up.
        """
        stored, present = self._stored(task), self.of(task)
        taken = {name: value for name, value in _secrets(stored, offered).items() if name not in present}
        if unwanted := [name for name, value in taken.items() if not value and _differs(stored, name, value)]:
            self.forgo(task, unwanted)
            return self.replenish(task, offered)
        if other := {name: _mark(value) for name, value in taken.items() if _differs(stored, name, value)}:
            text = f"After a restart, it took another value of {listing(sorted(other))} from your latest command."
            self._tasks.record(task.id, Notice(text=text, level="warning"))
            self._store.put(facts.ENVIRONMENT, task.id, replace(stored, marks=_marks(stored) | other))
        self.in_memory[task.id] = taken | present
        return None

    def lost_variables(self, task: Task) -> list[str]:
        """The secrets that its commands had before a restart, and would now lack."""
        lost = _marks(self._stored(task)).keys() - self.of(task).keys()
        return sorted(name for name in lost if not _OF_THE_TERMINAL.fullmatch(name))

    def require_variables(self, task: Task) -> None:
        """Without one, a command might fall back on a default, such as the wrong database."""
        if lost := self.lost_variables(task):
            raise AgentViewError(
                f"The supervisor restarted without the task's {listing(lost)}, since secrets are kept in memory only. "
                f"Try again from a shell that has it, or put `{lost[0]}=` before the command to go without."
            )

    def forgo(self, task: Task, names: Collection[str]) -> None:
        """The user has been asked for these. Those that are still lost are given up."""
        stored, gone = self._stored(task), set(names) - self.of(task).keys()
        marks = {name: mark for name, mark in _marks(stored).items() if name not in gone}
        withheld = [name for name in stored.withheld if name not in gone]
        self._store.put(facts.ENVIRONMENT, task.id, replace(stored, withheld=withheld, marks=marks))

    def rewrite(self, task: Task, change: Callable[[str], str]) -> None:
        """Change every value, as when a path that some of them name has moved."""
        stored, present = self._stored(task), self.of(task)
        plain = {name: change(value) for name, value in stored.plain.items()}
        self._store.put(facts.ENVIRONMENT, task.id, replace(stored, plain=plain))
        self.in_memory[task.id] = present | plain

    def reconnect(self, task: Task, offered: Env, *, move: bool) -> None:
        """Take a later command's keys, so that a wrong one can be put right. With `move`, take its endpoints too,
        and the proxy and certificates by which it reaches them.
        """
        names = {*self._key_variables(offered), *_ENDPOINT_VARIABLES}
        # A shell that knows nothing of the task's model says nothing of how to reach it.
        if not names & offered.keys() and names & {*self.of(task), *self._stored(task).keys}:
            return
        names |= set(ROUTE_VARIABLES if move else ())
        connection = {name: offered[name] for name in names & offered.keys()}
        if move or _endpoints(offered) == self._stored(task).endpoints:
            if move and (changed := [name for name in ROUTE_VARIABLES if offered.get(name) != self.of(task).get(name)]):
                self._tasks.record(task.id, Notice(text=f"It now has {listing(changed)} as your latest command did."))
            rest = {name: value for name, value in self.of(task).items() if name not in names}
            marks = _marks(self._stored(task))
            self.adopt(task.id, rest | connection, {name: marks[name] for name in marks.keys() - rest.keys() - names})

    def lost_keys(self, task: Task) -> list[str]:
        return [name for name in self._stored(task).keys if name not in self.of(task)]

    def _stored(self, task: Task) -> StoredEnvironment:
        stored = self._store.get(facts.ENVIRONMENT, task.id)
        assert stored, task.id
        return stored

    def _key_variables(self, env: Env) -> frozenset[str]:
        # A broken config must not stand between the user and a merge or a discard.
        with contextlib.suppress(AgentViewError):
            return load_config(self._home, env).key_variables
        return frozenset()


def _secrets(stored: StoredEnvironment, offered: Env) -> Env:
    barred = () if _endpoints(offered) == stored.endpoints else (*stored.keys, *_ENDPOINT_VARIABLES)
    return {name: offered[name] for name in stored.withheld if name in offered and name not in barred}


def _mark(value: str) -> str:
    """Twelve bits: a wrong value is all but sure to show, and the right one cannot be worked out."""
    return hashlib.sha256(value.encode()).hexdigest()[:3]


def _marks(stored: StoredEnvironment) -> dict[str, str]:
    """The first format kept none, so any value passes for the right one."""
    if stored.marks is None:
        return {name: "" for name in stored.withheld if name not in stored.keys}
    return stored.marks


def _differs(stored: StoredEnvironment, name: str, value: str) -> bool:
    return not _OF_THE_TERMINAL.fullmatch(name) and not _mark(value).startswith(_marks(stored).get(name, ""))


def without_keys(keys: frozenset[str], env: Mapping[str, str]) -> Env:
    """The environment less the keys, and less any copy of one under another name."""
    values = [env[name] for name in keys if len(env.get(name, "")) >= _SHORTEST_KEY]
    return {name: value for name, value in env.items() if name not in keys and not any(key in value for key in values)}


def _endpoints(env: Mapping[str, str]) -> str:
    return hashlib.sha256("\n".join(env.get(name, "") for name in _ENDPOINT_VARIABLES).encode()).hexdigest()
