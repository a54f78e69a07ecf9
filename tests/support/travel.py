"""Another machine to carry tasks to, and ways to look inside an export or to spoil it."""

import copy
import hashlib
import json
import zipfile
from pathlib import Path


def clone_of(project, home, *options, name="there"):
    """Another user's clone, with `home` as its home."""
    there = copy.copy(project)
    there.folder, there.home, there.repo = project.folder / name, home, project.folder / name / "clone"
    (there.folder / "user").mkdir(parents=True)
    there.env = project.env | {"HOME": str(there.folder / "user"), "AGENT_VIEW_HOME": str(home)}
    project.git("clone", "--quiet", "--single-branch", *options, f"file://{project.repo}", str(there.repo))
    there.git("config", "user.name", "Colleague")
    there.git("config", "user.email", "colleague@example.invalid")
    return there


def export(project, *tasks):
    """Returns the first task's file."""
    return Path(project.client.export(*(task.id for task in tasks), to=project.folder / "carried")[0].place)


def carry(project, there, *tasks):
    """Returns what arrived, the oldest first."""
    return there.client.import_(export(project, *tasks).parent)


def notes_of(carried):
    return "\n".join(carried.notes)


def members_of(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def reseal(file, members, version=1):
    """Write an export as docs/travel.md describes it."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
        archive.comment = f"agent-view export {version} sha256 {'0' * 64}".encode()
    seal(file, file.read_bytes())


def seal(file, data):
    file.write_bytes(data[:-64] + hashlib.sha256(data[:-64]).hexdigest().encode())


def forge(file, log=None, **fields):
    """Change the first task's fields, and with the function `log` its events."""
    members = members_of(file)
    manifest = json.loads(members["tasks.json"])
    name = f"{manifest['tasks'][0]['id']}/log.jsonl"
    manifest["tasks"][0] |= fields
    events = [json.loads(line) for line in members[name].splitlines()]
    lines = "".join(f"{json.dumps(event)}\n" for event in (log(events) if log else events))
    reseal(file, members | {"tasks.json": json.dumps(manifest), name: lines})


def traces(there):
    """All that an import could leave behind."""
    folders = (there.repo / ".git/objects", there.home / "state/travel")
    files = {path for folder in folders for path in folder.rglob("*") if path.is_file()}
    files |= {*there.home.glob("tasks/*"), *there.home.glob("worktrees/*")}
    ids = {task.id for task in there.client.tasks(closed=True)}
    return ids | set(there.git("for-each-ref").splitlines()) | set(map(str, files))
