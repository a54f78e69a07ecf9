"""A damaged export is refused whole, and a crash leaves no half of a task."""

import concurrent.futures
import json
import random
import shutil
import struct

import pytest

from sessions.errors import AgentViewError
from tests.support.project import eventually
from tests.support.scripts import finish, shell, write
from tests.support.travel import export, forge, members_of, reseal, seal, traces


@pytest.fixture
def file(project):
    """The later of two exports in one folder, so that a sound one is read first."""
    tasks = [project.done(shell("echo a > a.txt"), finish()) for _ in range(2)]
    export(project, *tasks)
    return max((project.folder / "carried").iterdir())


def refuses_each(there, file, spoilings, said="is damaged"):
    sound, before = file.read_bytes(), traces(there)
    for spoil in spoilings:
        spoil()
        with pytest.raises(AgentViewError, match=said) as refusal:
            there.client.import_(file.parent)
        assert file.name in str(refusal.value) and traces(there) <= before
        file.write_bytes(sound)


def test_a_file_that_is_cut_short_or_altered(there, file):
    data = file.read_bytes()
    places = [0, len(data) - 1, *random.Random(0).sample(range(len(data) - 100), 10)]
    spoilt = [data[:length] for length in (0, 10, len(data) // 2, len(data) - 1)] + [data + b"\n"]
    spoilt += [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in places]
    refuses_each(there, file, [lambda each=each: file.write_bytes(each) for each in spoilt])


def test_members_that_are_missing_broken_or_hostile(there, file):
    members, task_id = members_of(file), file.name[:4]
    log, pack = f"{task_id}/log.jsonl", members["git.pack"]
    changed = [
        {name: data for name, data in members.items() if name != gone} for gone in ("tasks.json", "git.pack", log)
    ]
    changed += [
        members | {log: text} for text in (b"", members[log][:-9], members[log].partition(b"\n")[2], b"[" * 10**5)
    ]
    changed += [members | {"git.pack": data} for data in (b"", pack[:-30], pack[:50] + b"x" + pack[51:])]
    changed += [members | {"tasks.json": text} for text in (b"{}", b"\xff", json.dumps({"tasks": [], "needs": []}))]
    hostile = ("../out", "/tmp/out", f"{task_id}/output/../../../out", f"{task_id}/stage", f"lfs/{'0' * 64}")
    changed += [members | {name: b"x"} for name in hostile]
    changed += [members | {f"{task_id}/team/a": b"", f"{task_id}/team/a/b": b""}]
    refuses_each(there, file, [lambda each=each: reseal(file, each) for each in changed])


def test_fields_that_are_hostile_or_impossible(there, file):
    image = {"name": "a", "file": "../../../state/tasks.db", "media_type": "image/png", "width": 1, "height": 1}
    fields = [
        *({"branch": name} for name in ("--force", "../HEAD", "a\ndelete refs/heads/main", "refs/tags/v1", "")),
        *({"snapshot": name} for name in ("main", "--all", "1" * 40, None)),
        *({"id": "../x"}, {"target": "-D"}, {"base": "HEAD"}, {"folder": "../.."}, {"worktree": ""}),
        *({"state": "needs_input"}, {"state": "merged"}, {"state": "flying"}, {"parent": "abcd"}),
        *({"created_at": 1e300}, {"steps": 10**30}, {"usage": {"cost": -5}}),
        {"team": {"parts": [{"id": "abcd", "name": "a", "item": 1}]}},
        {"attachments": [{"name": "a", "file": "/etc/passwd"}]},
        {"log": lambda events: [events[0] | {"images": [image]}, *events[1:]]},
        {"log": lambda events: [each | {"commit": "2" * 40} if "commit" in each else each for each in events]},
    ]
    refuses_each(there, file, [lambda each=each: forge(file, **each) for each in fields])
    assert len(there.client.import_(file.parent)) == 2


def test_an_absurd_size_and_a_later_version_are_told_from_damage(there, file):
    def swell():
        data = bytearray(file.read_bytes())
        struct.pack_into("<I", data, data.rindex(b"tasks.json") - 22, 4_000_000_000)  # its size, in the zip's directory
        seal(file, bytes(data))

    refuses_each(there, file, [swell], "too large")
    refuses_each(there, file, [lambda: reseal(file, {"unknown": b""}, version=2)], "version 2.*Upgrade Agent View")


def killed_at(machine, verb, call, *, after):
    """Kill the supervisor just before or after its git runs that verb."""
    folder, path, git = machine.folder / "slow", machine.env["PATH"], shutil.which("git")
    folder.mkdir()
    wait = f"touch {folder}/reached; until [ -e {folder}/go ]; do sleep 0.05; done; exit 1"
    first = f'{git} "$@"; ' * after
    (folder / "git").write_text(f'#!/bin/sh\ncase " $* " in *" {verb} "*) {first}{wait};; esac\nexec {git} "$@"\n')
    (folder / "git").chmod(0o755)
    machine.env["PATH"] = f"{folder}:{path}"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        try:
            calling = pool.submit(call)
            eventually((folder / "reached").exists)
            machine.kill_supervisor()
        finally:
            (folder / "go").touch()
        assert isinstance(calling.exception(), AgentViewError)
    (folder / "git").unlink()


@pytest.mark.parametrize(("verb", "after"), [("index-pack", True), ("update-ref", False), ("update-ref", True)])
def test_an_import_that_is_killed_is_taken_back(there, file, verb, after):
    before = traces(there)
    killed_at(there, verb, lambda: there.client.import_(file.parent), after=after)
    assert there.client.tasks(closed=True) == []
    assert all("/objects/pack/" in each for each in traces(there) - before)  # which git's `gc` clears away
    assert [each.task.diff.files for each in there.client.import_(file.parent)] == [1, 1]


def test_an_import_that_is_killed_at_its_worktrees_is_whole(there, file):
    killed_at(there, "worktree add", lambda: there.client.import_(file.parent), after=True)
    first, second = there.client.tasks()
    assert all(there.client.check(task.id, "test -e a.txt").passed for task in (first, second))


def test_an_export_that_is_killed_leaves_the_earlier_one(lone):
    task = lone.done(write("a.txt"), finish())
    earlier = (file := export(lone, task)).read_bytes()
    lone.client.rename(task.id, "Renamed")
    lone.env["PATH"] = f"{lone.folder}/slow:{lone.env['PATH']}"  # a task's own git packs it
    later = lone.done(write("b.txt"), finish())
    killed_at(lone, "pack-objects", lambda: export(lone, task, later), after=True)
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], earlier)
    assert [each.state for each in lone.client.tasks()] == ["done", "done"] and not any(
        lone.home.glob("state/travel/*")
    )
