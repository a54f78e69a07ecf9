"""Files that git does not carry, sent through tar."""

import contextlib
import os
import secrets
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from sessions.errors import AgentViewError, LinkDownError
from sessions.hosting import errands
from sessions.hosting.link.tunnel import Tunnel
from sessions.text import one_line

_PACK = "COPYFILE_DISABLE=1 tar -chf - -C {} -T -"  # without that, macOS adds a file for each one's attributes
_UNPACK = "mkdir -p {0} && tar -xof - -C {0}"


def upload(tunnel: Tunnel, folder: Path, there: str, names: Sequence[str] = (".",)) -> None:
    _pipe(tunnel, ["sh", "-c", _script(_PACK, folder)], tunnel.command(_script(_UNPACK, there)), names)


def download(tunnel: Tunnel, there: str, folder: Path, names: Sequence[str] = (".",)) -> None:
    """Each file arrives whole, or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".arriving-", dir=folder) as arriving:
        _pipe(
            tunnel,
            ["sh", "-c", tunnel.line_to_read(_script(_PACK, there))],
            ["sh", "-c", _script(_UNPACK, arriving)],
            names,
        )
        for file in [file for file in Path(arriving).rglob("*") if file.is_file()]:
            place = folder / file.relative_to(arriving)
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)


@contextlib.contextmanager
def parcel(tunnel: Tunnel) -> Iterator[str]:
    """A place on the host, which is cleared afterwards."""
    name = secrets.token_hex(4)
    try:
        yield f"{tunnel.hello.inbox}/{name}"
    finally:
        with contextlib.suppress(LinkDownError):  # the whole inbox goes with the link
            tunnel.ask(errands.ClearInbox(name))


def _script(pattern: str, folder: str | Path) -> str:
    return pattern.format(shlex.quote(str(folder)))


def _pipe(tunnel: Tunnel, pack: list[str], unpack: list[str], names: Sequence[str]) -> None:
    with tempfile.TemporaryFile() as listed, tempfile.TemporaryFile() as errors:
        listed.write(os.fsencode("".join(f"{name}\n" for name in names)))
        listed.seek(0)
        with subprocess.Popen(pack, env=tunnel.env, stdin=listed, stdout=subprocess.PIPE, stderr=errors) as packing:
            unpacked = subprocess.run(unpack, env=tunnel.env, stdin=packing.stdout, stdout=errors, stderr=errors)
        if packing.returncode or unpacked.returncode:
            tunnel.confirm_open()
            errors.seek(0)
            cause = one_line(errors.read().decode(errors="replace"), 500)
            raise AgentViewError(f"Files could not be copied between here and {tunnel.destination}: {cause}")
