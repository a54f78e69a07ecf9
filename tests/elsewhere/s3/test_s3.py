"""Exports in a real S3 server."""

import contextlib
import json
import random
import socket
from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from sessions.rpc.call import Caller
from sessions.supervisor.commands.travel.parcel import SUFFIX
from sessions.supervisor.commands.travel.places import place_named
from tests.support.box import Box
from tests.support.scripts import ask, finish, shell, write
from tests.support.travel import clone_of, members_of

pytestmark = [pytest.mark.elsewhere, pytest.mark.xdist_group("s3")]


@pytest.fixture
def here(project, s3):
    project.env |= s3
    return project


@pytest.fixture
def there(here):
    return clone_of(here, here.home)


@pytest.fixture
def place(tmp_path):
    return f"s3://tasks/{tmp_path.name}/my exports"


def test_tasks_go_through_a_bucket(here, there, place):
    asking = here.rest(here.start(here.model.script(write("a.txt"), ask("Which?"), finish())), "needs_input")
    large, data = here.done(finish()), random.Random(0).randbytes(12_000_000)  # which is sent in several parts
    Path(large.worktree, "large.bin").write_bytes(data)
    printed = here.cli("export", asking.id, large.id, "--to", f"{place}/").stdout.splitlines()
    assert printed == [f"{place}/{task.id}.agent-view.zip" for task in (asking, large)]

    (one,) = json.loads(there.cli("import", printed[0], "--json").stdout)
    second, first = there.client.import_(place)
    assert (first.new, first.task.id, one["pending"]["text"]) == (False, one["id"], "Which?")
    assert Path(second.task.worktree, "large.bin").read_bytes() == data
    there.rest(there.client.continue_(one["id"], "This one"))
    assert not there.client.merge(one["id"])[0].refusal and there.read("a.txt") == "x\n"


def test_what_is_fetched_for_a_host_can_be_imported_as_a_folder(here, there, place):
    here.client.export(here.done(finish()).id, here.done(finish()).id, to=place)
    (folder := here.folder / "fetched").mkdir()
    place_named(place, Caller(here.repo, here.env)).fetch(folder)
    assert len(there.client.import_(folder)) == 2


@pytest.mark.parametrize("name", ["AWS_ENDPOINT", "AWS_ENDPOINT_URL_S3"])
def test_other_names_for_the_endpoint(here, place, name):
    here.env |= {name: f"{here.env.pop('AWS_ENDPOINT_URL')}/", "AWS_ALLOW_HTTP": "true"}
    assert "There is no export in" in here.cli("import", place, status=1).stderr


def test_the_buckets_own_key_is_hidden(here, bucket, place):
    task = here.done(shell("echo $AWS_SECRET_ACCESS_KEY"), finish())
    key = here.client.export(task.id, to=place)[0].place.removeprefix("s3://tasks/")
    (copy := here.folder / "copy.zip").write_bytes(bucket.get(key).bytes())
    held = b"".join(members_of(copy).values()).decode(errors="replace")
    assert "[hidden]" in held and here.env["AWS_SECRET_ACCESS_KEY"] not in held


def test_a_damaged_object_is_refused_with_the_rest(here, there, bucket, place):
    tasks = [here.done(write("a.txt"), finish()).id for _ in range(2)]
    key = max(each.place for each in here.client.export(*tasks, to=place)).removeprefix("s3://tasks/")
    bucket.put(key, bytes(bucket.get(key).bytes())[:-200])
    with pytest.raises(AgentViewError, match=f"{key} is damaged"):
        there.client.import_(place)
    assert not there.client.tasks(closed=True) and "agent" not in there.git("for-each-ref")


@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_keys(here, place, name):
    task = here.done(finish())
    here.env[name] = "wrong-key-0000"
    for command in (("export", task.id, "--to", place), ("import", place)):
        said = here.cli(*command, status=1).stderr
        assert "The keys were refused" in said and "wrong-key" not in said


def test_what_is_not_there(here, place):
    assert "no such bucket" in here.cli("import", "s3://absent/folder", status=1).stderr
    assert "There is no export in" in here.cli("import", place, status=1).stderr
    assert "It is not there" in here.cli("import", f"{place}/abcd.agent-view.zip", status=1).stderr


def test_an_endpoint_that_cannot_be_reached(here, place):
    task = here.done(finish())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        here.env["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        for command in (("export", task.id, "--to", place), ("import", place)):
            assert "cannot be reached" in here.cli(*command, status=1).stderr


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("AWS_ACCESS_KEY_ID", "", "S3 needs AWS_ACCESS_KEY_ID"),
        ("AWS_SECRET_ACCESS_KEY", "", "S3 needs AWS_ACCESS_KEY_ID"),
        ("AWS_ACCESS_KEY_ID", "two\nlines", "cannot be sent"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:1", "is no address"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:99999", "is no address"),
    ],
)
def test_settings_that_cannot_work_are_refused(here, place, name, value, said):
    here.env[name] = value
    assert said in here.cli("import", place, status=1).stderr


def test_a_hosts_tasks_go_through_a_bucket_whose_keys_stay_here(lone, s3, place):
    lone.env |= s3
    with contextlib.closing(Box(lone)) as box:
        box.add()
        scripts = [lone.model.script(ask(), shell("env"), finish()) for _ in range(2)]
        ids = [lone.rest(lone.start(script), "needs_input").id for script in scripts]
        assert [each.place for each in lone.client.export(*ids, to=place)] == [f"{place}/{it}{SUFFIX}" for it in ids]
        lone.cli("discard", *ids, "--yes")
        imported = lone.client.import_(place)
        assert [each.new for each in imported] == [True, True]
        lone.rest(lone.client.continue_(imported[0].task.id, "Yes"))
    (printed,) = [script.seen[-1].text for script in scripts if script.seen[1:]]
    assert "WHERE=box" in printed and "AWS_" not in printed
