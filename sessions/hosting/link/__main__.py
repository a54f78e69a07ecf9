"""A link's process. Clients start it as they would a supervisor, in a home of its own inside the user's."""

import logging
import os
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from sessions.home import Home
from sessions.rpc import reaching


def main(home: Home) -> int:
    try:
        (lock := FileLock(home.lock, mode=0o600)).acquire(timeout=0)
    except Timeout:
        return reaching.ALREADY_RUNNING
    home.pid.write_text(str(os.getpid()))
    logging.basicConfig(format="%(asctime)s %(message)s")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]  # obstore would prefer these to a later caller's

    from sessions.hosting.link.server import LinkServer

    LinkServer(home.socket, Home(home.config_file, home.data.parents[1])).serve()
    lock.release()
    return 0


if __name__ == "__main__":
    os._exit(main(Home(*map(Path, sys.argv[1:]))))
