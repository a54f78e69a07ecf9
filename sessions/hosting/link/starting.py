"""Calls that start work: it starts from what the user has, with the files that they name."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.hosting.link import copying
from sessions.hosting.link.visit import Visit
from sessions.rpc import calls
from sessions.spelling import as_on_disk
from sessions.task import MAX_ATTACHMENTS, MAX_IMAGE_BYTES
from sessions.text import one_line
from sessions.workspace.git.repository import HEADS, starting_point


def dispatch(visit: Visit, call: calls.Dispatch | calls.StartBacklog | calls.StartIssues) -> Iterator[msgspec.Raw]:
    root = visit.checkout.root
    if isinstance(call, calls.StartBacklog) and call.file and Path(call.file).is_relative_to(root):
        call = replace(call, file=f"{visit.mirror.path}/{Path(call.file).relative_to(root)}")
    # The host has one checkout, and the user may have several, on other branches.
    with _attached(visit, call.options.attach) as attach, visit.mirror.turn:
        options = replace(call.options, base=_send_base(visit, call.options.base), attach=attach)
        if root in visit.caller.folder.parents and visit.git.resolve("HEAD:./")[0]:
            visit.supervisor.folder += f"/{visit.caller.folder.relative_to(root)}"
        results = list(visit.forward(replace(call, options=options)))
    yield from results


def continue_(visit: Visit, call: calls.Continue) -> Iterator[msgspec.Raw]:
    visit.catch_up()
    with _attached(visit, call.attach) as attach:
        yield from visit.forward(replace(call, attach=attach))


def _send_base(visit: Visit, name: str | None) -> str | None:
    """Returns a name by which the host knows it."""
    commit = branch = None
    if name is not None:
        with contextlib.suppress(AgentViewError):  # it may be a task's branch, which only the host has
            commit, branch = starting_point(visit.git, name)
    visit.require_caught_up(branch)
    if name is None or commit is None or branch == name.removeprefix(HEADS):
        return name
    if branch:  # as in origin/main, whose name chooses the target
        visit.mirror.traffic(visit.tunnel).send(commit, f"refs/remotes/{name}")
        return name
    visit.mirror.traffic(visit.tunnel).send(commit)
    return commit


@contextlib.contextmanager
def _attached(visit: Visit, paths: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Their paths on the host."""
    if not 0 < len(paths) <= MAX_ATTACHMENTS:  # the supervisor refuses more
        yield tuple(paths)
        return
    files = [as_on_disk(visit.caller.folder / path) for path in paths]
    with tempfile.TemporaryDirectory() as folder, copying.parcel(visit.tunnel) as there:
        for number, file in enumerate(files):
            _copy(file, Path(folder, str(number)))
        copying.upload(visit.tunnel, Path(folder), there)
        yield tuple(f"{there}/{number}/{file.name}" for number, file in enumerate(files))


def _copy(file: Path, folder: Path) -> None:
    cannot = f"Cannot attach {one_line(str(file), 500)}"
    try:
        if file.exists() and not file.is_file():
            raise AgentViewError(f"{cannot}: it is no ordinary file. Name an image or a text file.")
        if file.stat().st_size > MAX_IMAGE_BYTES:
            raise AgentViewError(f"{cannot}: it is over {MAX_IMAGE_BYTES // 10**6} MB. Attach the part that matters.")
        folder.mkdir()
        shutil.copyfile(file, folder / file.name)
    except (OSError, ValueError) as error:
        raise AgentViewError(f"{cannot}: {getattr(error, 'strerror', error)}. Check the path.") from None
