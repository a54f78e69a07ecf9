"""A merge is made on the host, and then arrives. So what would keep it from arriving is asked first."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import msgspec
from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.hosting.link.visit import Visit
from sessions.reports import MergePreview, MergeResult
from sessions.rpc import calls
from sessions.task import Task
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.trees import differences
from sessions.workspace.merging.target import require_clear

_PREVIEWS_AT_ONCE = 8
_STATUS = ("status", "--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
_KEPT = "refs/remotes/agent-view-user/shared"  # a commit that is on a remote's branch is reverted, and never dropped


def preview_merge(visit: Visit, call: calls.PreviewMerge) -> Iterator[MergePreview]:
    visit.catch_up(call.into)
    preview = visit.supervisor.ask(call)
    yield replace(preview, obstacle=preview.obstacle or _refusals(visit, {call.task: preview}).get(call.task))


def merge(visit: Visit, call: calls.Merge) -> Iterator[list[MergeResult]]:
    visit.catch_up(call.into)
    with ThreadPoolExecutor(_PREVIEWS_AT_ONCE) as pool:
        previews = pool.map(lambda name: _preview(visit, name, call.into), call.tasks)
        refusals = _refusals(visit, {name: it for name, it in zip(call.tasks, previews, strict=True) if it})
    refused = [
        MergeResult(task=visit.supervisor.ask(calls.GetTask(name)), refusal=why) for name, why in refusals.items()
    ]
    going = [number for number, name in enumerate(call.tasks) if name not in refusals]
    results: list[MergeResult] = []
    if going or not refused:
        if refused and len(call.trees) == len(call.tasks):
            call = replace(call, trees=tuple(call.trees[number] for number in going))
        (answer,) = visit.forward(replace(call, tasks=tuple(call.tasks[number] for number in going)))
        results = msgspec.json.decode(answer, type=list[MergeResult])
        landed = {
            it.task.landed.into for it in results if it.task.landed and _is_ours(visit, it.task) and not it.refusal
        }
        _require_arrived(visit, landed, "The merge")
    yield [*results, *refused]


def unmerge(visit: Visit, call: calls.Unmerge) -> Iterator[msgspec.Raw]:
    visit.catch_up()
    task, mirror = visit.supervisor.ask(calls.GetTask(call.task)), visit.mirror
    if not (landed := task.landed) or landed.before == landed.after or not _is_ours(visit, task):
        yield from visit.forward(call)
        return
    mirror.level(visit.tunnel, [landed.into], look=True)
    if all(mirror.git.resolve(landed.before, landed.after)):
        changed = [change.path for change in differences(mirror.git, landed.after, landed.before)]
        if obstacle := _obstacle(visit, landed.into, changed, {}):
            raise AgentViewError(obstacle)
        if mirror.branches.is_shared(landed.into, landed.before, landed.after):
            mirror.traffic(visit.tunnel).send(landed.after, _KEPT)
        mirror.branches.taken_back.add((landed.after, landed.before))
    results = list(visit.forward(call))
    _require_arrived(visit, {landed.into}, "The unmerge")
    yield from results


def auto_merge(visit: Visit, call: calls.SetAutoMerge) -> Iterator[msgspec.Raw]:
    if call.on:
        task = visit.supervisor.ask(calls.GetTask(call.task))
        visit.catch_up(task.target)
        if _is_ours(visit, task) and (obstacle := _obstacle(visit, task.target or "", [], {})):
            raise AgentViewError(obstacle)
    yield from visit.forward(call)


def _preview(visit: Visit, name: str, into: str | None) -> MergePreview | None:
    try:
        return visit.supervisor.ask(calls.PreviewMerge(name, into))
    except AgentViewError:
        visit.tunnel.require_open()
        return None  # the merge says why


def _refusals(visit: Visit, previews: dict[str, MergePreview]) -> dict[str, str]:
    visit.mirror.level(visit.tunnel, {preview.into for preview in previews.values() if preview.into})
    uncommitted: dict[str, list[str]] = {}
    found = {}
    for name, preview in previews.items():
        paths = [path for file in preview.files for path in (file.path, file.old_path) if path]
        obstacle = preview.into and _obstacle(visit, preview.into, paths, uncommitted)
        if obstacle and _is_ours(visit, visit.supervisor.ask(calls.GetTask(name))):
            found[name] = obstacle
    return found


def _obstacle(visit: Visit, branch: str, paths: list[str], uncommitted: dict[str, list[str]]) -> str | None:
    """`uncommitted` keeps what was found in each branch's checkout."""
    branches = visit.mirror.branches
    if held := branches.held.get(branch):
        return held.text
    if branch not in uncommitted and branch not in branches.tips():
        return None  # such as a lead's, which is on the host alone
    target = branches.target(branch)
    try:
        target.tip()
        target.require_idle()
        if checkout := target.checkout():
            if branch not in uncommitted:
                uncommitted[branch] = [entry[3:].rstrip("/") for entry in checkout.paths(*_STATUS)]
            require_clear(checkout, _in_the_way(checkout, paths, uncommitted[branch]))
    except AgentViewError as error:
        return str(error)
    return None


def _in_the_way(checkout: Git, paths: list[str], uncommitted: list[str]) -> list[str]:
    present = [path for path in paths if (checkout.folder / path).is_file()]
    ignored = checkout.attempt("check-ignore", "-z", "--stdin", stdin="\0".join(present)).out.split("\0")[:-1]
    return sorted({*_overlap(uncommitted, paths), *ignored})


def _overlap(ours: list[str], theirs: list[str]) -> list[str]:
    """Ours that are theirs too, or a file where the other side has a folder."""
    files, folders = set(theirs), {folder for path in theirs for folder in _folders(path)}
    return [path for path in ours if path in files or path in folders or files.intersection(_folders(path))]


def _folders(path: str) -> list[str]:
    return [path[:end] for end, letter in enumerate(path) if letter == "/"]


def _is_ours(visit: Visit, task: Task) -> bool:
    """The host may have other repositories' tasks too."""
    return task.repo == visit.mirror.path


def _require_arrived(visit: Visit, branches: Iterable[str], what: str) -> None:
    visit.mirror.level(visit.tunnel, look=True)
    if held := [visit.mirror.branches.held[name].text for name in branches if name in visit.mirror.branches.held]:
        raise AgentViewError(f"{what} is made on {visit.tunnel.destination}, but is not here yet. {' '.join(held)}")
