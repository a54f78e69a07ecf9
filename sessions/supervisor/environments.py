"""Each task runs with the environment of the command that dispatched it. Its secrets are kept in memory only."""

import contextlib
import hashlib
import re
from collections.abc import Mapping

from msgspec import Struct

from sessions.config import load_config
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.store import Store
from sessions.task import Task

Env = dict[str, str]

_ENDPOINT_VARIABLES = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")
_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH(?!OR_)|COOKIE|PRIVATE|HEADERS|WEBHOOK|DSN|_PAT$", re.I
)
_SECRET_VALUE = re.compile(r"://[^/\s]*@|-----BEGIN")
_SHORTEST_KEY = 12  # placeholders such as "none" or "1" are no secret, and match other variables by chance


class _Stored(Struct):
    plain: Env
    withheld: list[str]
    keys: list[str]  # those of the withheld names that hold our own keys
    endpoints: str  # a digest of where those keys may go


class Environments:
    def __init__(self, store: Store, home: Home, starter: Env, handed_over: dict[str, Env]) -> None:
        """After a restart, secrets come from the previous supervisor or from the command that started this one."""
        self._store, self._home, self._starter = store, home, starter
        self.in_memory = handed_over

    def adopt(self, task_id: str, env: Env) -> None:
        keys = self._key_variables(env) & env.keys()
        plain = {
            name: value
            for name, value in _without(keys, env).items()
            if not (_SECRET_NAME.search(name) or _SECRET_VALUE.search(value))
        }
        stored = _Stored(plain, sorted(env.keys() - plain.keys()), sorted(keys), _endpoints(env))
        self._store.remember("environment", task_id, stored)
        self.in_memory[task_id] = env

    def inherit(self, task_id: str, source: Task) -> None:
        self._store.remember("environment", task_id, self._stored(source))
        self.in_memory[task_id] = self.of(source)

    def drop(self, task_id: str) -> None:
        self._store.forget("environment", task_id)
        self.in_memory.pop(task_id, None)

    def of(self, task: Task) -> Env:
        if task.id not in self.in_memory:
            stored = self._stored(task)
            self.in_memory[task.id] = stored.plain | _secrets(stored, self._starter)
        return self.in_memory[task.id]

    def keyless(self, task: Task) -> Env:
        env = self.of(task)
        return _without(self._key_variables(env) | set(self._stored(task).keys), env)

    def replenish(self, task: Task, offered: Env) -> None:
        """Take from a later command the secrets that were lost in a restart."""
        self.in_memory[task.id] = _secrets(self._stored(task), offered) | self.of(task)

    def reconnect(self, task: Task, offered: Env, *, move: bool) -> None:
        """Take a later command's keys, so that a wrong one can be put right. With `move`, take its endpoints too."""
        names = {*self._key_variables(offered), *_ENDPOINT_VARIABLES}
        connection = {name: offered[name] for name in names & offered.keys()}
        if connection and (move or _endpoints(offered) == self._stored(task).endpoints):
            rest = {name: value for name, value in self.of(task).items() if name not in names}
            self.adopt(task.id, rest | connection)

    def lost_keys(self, task: Task) -> list[str]:
        return [name for name in self._stored(task).keys if name not in self.of(task)]

    def _stored(self, task: Task) -> _Stored:
        stored = self._store.recall("environment", task.id, _Stored)
        assert stored, task.id
        return stored

    def _key_variables(self, env: Env) -> frozenset[str]:
        # A broken config must not stand between the user and a merge or a discard.
        with contextlib.suppress(AgentViewError):
            return load_config(self._home, env).key_variables
        return frozenset()


def _secrets(stored: _Stored, offered: Env) -> Env:
    barred = () if _endpoints(offered) == stored.endpoints else (*stored.keys, *_ENDPOINT_VARIABLES)
    return {name: offered[name] for name in stored.withheld if name in offered and name not in barred}


def _without(keys: frozenset[str], env: Env) -> Env:
    """The environment less the keys, and less any copy of one under another name."""
    values = [env[name] for name in keys if len(env.get(name, "")) >= _SHORTEST_KEY]
    return {name: value for name, value in env.items() if name not in keys and not any(key in value for key in values)}


def _endpoints(env: Mapping[str, str]) -> str:
    return hashlib.sha256("\n".join(env.get(name, "") for name in _ENDPOINT_VARIABLES).encode()).hexdigest()
