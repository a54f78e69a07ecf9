"""The second sandbox: nono's Landlock or Seatbelt. It has no mounts, only lists of what is allowed."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

# Not all of /dev, which has the user's terminals.
_DEVICES = [Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom", "shm", "dtracehelper")]
_DEVICES += [Path("/dev/fd")] if sys.platform == "darwin" else []


def entry(
    readable: Iterable[Path], writable: Iterable[Path], *, ports: Sequence[int] | None, barred: Path | None = None
) -> list[str]:
    """The words to put before a command. With `ports`, it has no network but those. `barred` is a Unix socket."""
    settings = json.dumps({"ports": ports, "barred": barred and str(barred)})
    paths = [*(f"r{path}" for path in readable), *(f"w{path}" for path in (*writable, *_DEVICES))]
    return [sys.executable, "-E", "-P", str(Path(__file__).with_name("confine.py")), settings, *paths, "--"]
