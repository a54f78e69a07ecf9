"""An export that was altered and sealed again arrives whole and usable, or leaves no trace."""

import json
import random
import shutil
import zipfile

import pytest

from sessions.errors import AgentViewError
from sessions.supervisor.commands.travel import parcel
from tests.formats.stored import HERE
from tests.fuzz.damage import FUZZ, nested, replaced, some_of, spoilings
from tests.support.travel import members_of, reseal, seal, traces

STORED = HERE / "exports-v1"
TEAM = max(STORED.glob("*.zip"), key=lambda file: len(json.loads(members_of(file)["tasks.json"])["tasks"]))


def flipped(data, chance, within):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        data[chance.choice(within)] = chance.choice([0, 12, 14, 255, chance.randrange(256)])
    return bytes(data)


def test_any_archive_unpacks_as_it_was_or_is_called_damaged(tmp_path):
    sound, file, chance = TEAM.read_bytes(), tmp_path / TEAM.name, random.Random(0)
    directory = range(sound.index(b"PK\1\2"), len(sound) - 64)
    expected = parcel.unpack(TEAM, "it", tmp_path / "sound")
    for _ in range(150 * FUZZ):
        seal(file, flipped(sound, chance, chance.choice([directory, directory, range(len(sound))])))
        try:
            unpacked = parcel.unpack(file, "it", tmp_path / "out")
        except AgentViewError as error:
            assert "is damaged" in str(error) or "no room" in str(error)
        else:
            assert (unpacked.manifest, unpacked.logs) == (expected.manifest, expected.logs)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)


def test_a_method_that_could_unpack_to_more_than_it_declares(tmp_path):
    with zipfile.ZipFile(file := tmp_path / TEAM.name, "w", zipfile.ZIP_BZIP2) as archive:
        for name, data in members_of(TEAM).items():
            archive.writestr(name, data)
    with pytest.raises(AgentViewError, match="compressed"):
        parcel.unpack(file, "it", tmp_path / "out")


def records_of(members):
    logs = {name: data.splitlines() for name, data in members.items() if name.endswith(".jsonl")}
    records = {name: list(map(json.loads, lines)) for name, lines in logs.items()}
    return records | {"tasks.json": json.loads(members["tasks.json"])}


def written(records):
    logs = {name: "".join(f"{json.dumps(it)}\n" for it in log) for name, log in records.items() if name != "tasks.json"}
    return logs | {"tasks.json": json.dumps(records["tasks.json"])}


def alterations(members):
    """Each with its description. Events of one kind are alike, so only one of each is altered."""
    records, chance, pack = records_of(members), random.Random(0), members["git.pack"]

    def kind(path, odd):
        field = path[3:] if path[0] == "tasks.json" else (records[path[0]][path[1]]["type"], *path[2:])
        return field or path, f"{odd!r:.30}"

    cases = {kind(path, odd): (path, odd) for path, odd in spoilings(records) if len(path) > 1}
    for path, odd in some_of(list(cases.values()), 4):
        yield f"{path} {odd!r:.20}", members | written(replaced(records, path, odd))
    arguments = next(path for path, _ in cases.values() if path[-1] == "arguments")
    yield "deep arguments", members | written(replaced(records, arguments, {"a": nested(600)}))
    for number in range(FUZZ):
        yield f"pack {number}", members | {"git.pack": flipped(pack, chance, range(len(pack)))}


def test_any_record_or_pack(project):
    project.git("fetch", "--quiet", str(STORED / "repository.bundle"), "main")
    project.git("reset", "--quiet", "--hard", "FETCH_HEAD")
    client, file, faults = project.client, project.folder / TEAM.name, []
    before = traces(project)
    for what, members in alterations(members_of(TEAM)):
        reseal(file, members)
        try:
            for each in client.import_(file):
                assert client.events(each.task.id) and client.task(each.task.id).id == each.task.id
            client.report(0), client.find("a")
        except AgentViewError as error:
            if "Nothing was imported" not in str(error) or not traces(project) <= before:
                faults.append(f"{what}: {error!s:.150}")
        else:
            for each in client.tasks():
                if not (each.parent or each.closed):
                    client.discard(each.id)
        before = traces(project)
    assert not faults, "\n".join(faults)
