"""Says hello, then runs the link's errands until it goes."""

import contextlib
import os
import select
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import msgspec

from sessions.config import Config, load_config
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.hosting import errands
from sessions.hosting.bridge.checkout import CheckoutErrand, HostsCheckout
from sessions.hosting.bridge.preparing import prepare
from sessions.rpc import reaching
from sessions.rpc.reaching import CODE
from sessions.text import encodable
from sessions.version import __version__

_SILENCE_SECONDS = 600  # a link that is up looks every few seconds, and sshd may take hours to notice one that is not

_Errand = errands.Ping | errands.StartSupervisor | errands.Prepare | errands.ClearInbox | errands.Look | CheckoutErrand


class Bridge:
    def __init__(self, home: Home, inbox: Path) -> None:
        self._home, self._inbox, self._env = home, inbox, dict(os.environ)
        self._speaking = threading.Lock()

    def serve(self) -> None:
        env = encodable(self._env)
        places = {"socket": str(self._home.socket), "inbox": str(self._inbox), "python": sys.executable, "code": CODE}
        self._say(errands.Hello(version=__version__, env=env, key_variables=self._key_variables(), **places))
        unread = b""
        while select.select([0], [], [], _SILENCE_SECONDS)[0] and (chunk := os.read(0, 1 << 16)):
            *lines, unread = (unread + chunk).split(b"\n")
            for line in lines:
                threading.Thread(target=self._answer, args=[msgspec.json.decode(line, type=errands.Order)]).start()

    def _answer(self, order: errands.Order) -> None:
        try:
            result = self._run(msgspec.json.decode(order.errand, type=_Errand))
            self._say(errands.ErrandOutcome(order.number, msgspec.Raw(msgspec.json.encode(result))))
        except msgspec.ValidationError:
            self._say(
                errands.ErrandOutcome(order.number, error=f"Agent View {__version__} is too old for that. Upgrade it.")
            )
        except Exception as fault:
            self._say(errands.ErrandOutcome(order.number, error=str(fault) or repr(fault)))

    def _run(self, errand: _Errand) -> object:
        match errand:
            case errands.Ping():
                pass
            case errands.StartSupervisor(env):
                reaching.connect_or_start(self._home, env).link.close()
            case errands.Prepare():
                return prepare(errand, self._home, self._env)
            case errands.ClearInbox(name):
                shutil.rmtree(self._inbox / Path(name).name, ignore_errors=True)
            case errands.Look(path, branches):
                return HostsCheckout(Path(path), self._home, self._env).standing(branches, self._key_variables())
            case _:
                return HostsCheckout(Path(errand.path), self._home, self._env).run(errand)
        return None

    def _key_variables(self) -> tuple[str, ...]:
        with contextlib.suppress(AgentViewError):  # the supervisor reports a broken config
            return tuple(load_config(self._home, {}).key_variables)
        return tuple(Config().key_variables)

    def _say(self, message: msgspec.Struct) -> None:
        with self._speaking, contextlib.suppress(BrokenPipeError):
            sys.stdout.buffer.write(b"\n" + errands.MARK + msgspec.json.encode(message) + b"\n")
            sys.stdout.buffer.flush()


def main() -> None:
    home = Home.locate(os.environ)
    home.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    home.state.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="inbox-", dir=home.state, ignore_cleanup_errors=True) as inbox:
        Bridge(home, Path(inbox)).serve()


if __name__ == "__main__":
    main()
