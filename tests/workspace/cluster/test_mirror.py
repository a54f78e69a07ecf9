"""A worktree and its mirror stay alike, and nothing of the user's is lost between them."""

import asyncio
import io
import os
import socket

import pytest

from sessions.errors import AgentViewError
from sessions.workspace.cluster import shell
from sessions.workspace.cluster.messages import Shipment, Stamp
from sessions.workspace.cluster.side import Side
from sessions.workspace.execution.executor import WorkerLostError
from tests.support.project import KEY, eventually, is_running


async def until(condition):
    return await asyncio.to_thread(eventually, condition)


async def held(marks):
    return int(await until(lambda: marks.exists() and marks.read_text()))


def contents(root):
    paths = (path for path in root.rglob("*") if path != root / ".git" and (path.is_symlink() or path.is_file()))
    return {path.relative_to(root): path.readlink() if path.is_symlink() else path.read_bytes() for path in paths}


async def assert_alike(pair):
    before = contents(pair.path)
    await pair.prints("true")
    assert contents(pair.mirror) == contents(pair.path) == before


async def test_every_kind_of_change_crosses_both_ways(pair):
    changes = (
        "mkdir -p local/deep a; echo 1 > local/deep/x; echo 2 > a/b; ln -s ../one.txt local/link; ln -s a link",
        "rm -r a local/deep; echo 3 > a; echo 4 > local/deep; printf 5 > \"$(printf 'local/caf\\351')\"",
        "echo a >> .gitignore; mv two.txt 'odd name'; head -c 900000 /dev/urandom | tee big > local/big",
        "echo .env > .gitignore",
        "git init -q inner; echo 6 > inner/file; echo local/ >> .gitignore",
        "rm -rf inner local link a big 'odd name'; git checkout -q .",
    )
    for change in changes:
        await pair.prints(change)
        assert contents(pair.mirror) == contents(pair.path)
    for change in changes:
        assert await (await asyncio.create_subprocess_exec("bash", "-c", change, cwd=pair.path)).wait() == 0
        await assert_alike(pair)
    assert pair.warnings == []


async def test_a_file_that_goes_back_to_its_commit_does_so_after_git_was_used_there(pair):
    await pair.prints("echo changed > one.txt; chmod +x one.txt")
    assert os.access(pair.path / "one.txt", os.X_OK)
    await pair.run("(sleep 0.5; touch other; git add other; touch local-done) &")
    await until((pair.mirror / "local-done").exists)
    pair.project.git("checkout", "one.txt", cwd=pair.path)

    assert await pair.prints("cat one.txt") == "one"


async def test_git_there_follows_a_commit_at_home(pair):
    await pair.prints("echo changed > one.txt")
    pair.project.git("commit", "-qam", "Change one", cwd=pair.path)

    assert await pair.prints("git status --short --branch; git log --format=%s") == (
        f"## {pair.worktree.task.branch}\nChange one"
    )
    assert await pair.prints(f"git diff --name-only {pair.worktree.task.base}") == "one.txt"


async def test_an_edit_at_home_during_a_command_stands(pair, tmp_path):
    theirs = "for name in one.txt two.txt .env; do echo worker > $name; done; mkdir new; touch new/file"
    running = asyncio.create_task(pair.run(f"{theirs}; until [ -e {tmp_path}/go ]; do sleep 0.05; done"))
    await until((pair.mirror / "new/file").exists)
    for name in ("one.txt", ".env", "new"):
        pair.write(name, "home\n")
    (tmp_path / "go").touch()
    await running

    assert await pair.prints("cat one.txt .env new two.txt") == "home\nhome\nhome\nworker"
    assert pair.warnings == ["Changed both here and on the worker, whose change was dropped: .env, new/file, one.txt"]
    await assert_alike(pair)


async def test_a_background_write_gives_way_to_home_and_the_rest_of_it_is_caught_up_with(pair, tmp_path):
    later = f"until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo worker | tee one.txt > two.txt; touch .env"
    await pair.run(f"({later}; until [ -e {tmp_path}/on ]; do sleep 0.05; done; touch last; sleep 600) &")
    (tmp_path / "go").touch()
    await until((pair.mirror / ".env").exists)
    pair.write("one.txt", "home\n")

    assert await pair.prints("cat one.txt") == "home"
    assert pair.read("two.txt") == "worker\n" and pair.warnings[0].endswith(": one.txt")
    (tmp_path / "on").touch()
    await until((pair.mirror / "last").exists)
    await pair.shell.catch_up()
    assert (pair.path / "last").exists()


async def test_caches_stay_there_and_a_file_of_homes_inside_one_is_kept(pair):
    await pair.prints("mkdir -p node_modules local/build; touch node_modules/x local/build/CACHEDIR.TAG")
    assert not (pair.path / "node_modules").exists() and not (pair.path / "local/build").exists()
    pair.write("local/build/notes", "mine\n")

    await pair.prints("true")

    assert pair.read("local/build/notes") == "mine\n"


async def test_a_file_with_a_key_is_neither_sent_nor_replaced(pair):
    pair.write(".env", "x" * (2**18 - 5) + KEY)  # across two blocks

    await pair.prints("test ! -e .env && echo other > .env")

    assert pair.read(".env").endswith(KEY)


async def test_python_does_not_run_the_bytecode_of_an_edit_in_the_same_second(pair):
    for number in range(3):
        pair.write("module.py", f"print({number})\n")
        assert await pair.prints("touch -d @1700000000 module.py; python3 -c 'import module'") == str(number)


async def test_a_flood_of_output_keeps_its_head_and_its_tail(pair):
    printed = await pair.prints("echo first; head -c 40000000 /dev/zero | tr '\\0' x; echo; echo last")

    assert printed.startswith("first\n") and printed.endswith("\nlast") and "bytes left out" in printed


@pytest.mark.parametrize("name", [b"../escaped", b"/escaped", b".git", b"out/escaped"])
async def test_a_shipment_cannot_write_outside_the_worktree(pair, tmp_path, name):
    (pair.path / "out").symlink_to(tmp_path)
    side, pointer = Side(is_home=True), pair.read(".git")
    side.tree, side.files = side.look(pair.worktree)

    with pytest.raises((AgentViewError, OSError)):
        side.take(pair.worktree, Shipment(side.tree, 0, [], [(name, Stamp(0o100644, 1), 1)]), io.BytesIO(b"x"))

    assert not (tmp_path / "escaped").exists() and not (pair.path.parent / "escaped").exists()
    assert pair.read(".git") == pointer


async def test_a_worker_that_hears_nothing_ends_its_commands(pair, tmp_path):
    pair.lease = 10
    running = asyncio.create_task(pair.run(f"echo $$ > {tmp_path}/pid; exec sleep 600"))
    pid = await held(tmp_path / "pid")

    pair.wires[0].post = lambda _: None

    with pytest.raises(WorkerLostError):
        await running
    assert not is_running(pid)


async def test_a_lost_worker_takes_its_background_commands_and_its_last_edits_with_it(pair, tmp_path):
    await pair.run(f"echo $$ > {tmp_path}/server; exec sleep 600", background=True, timeout=0.1)
    running = asyncio.create_task(pair.run(f"echo half > one.txt; echo $$ > {tmp_path}/pid; exec sleep 600"))
    pids = [await held(tmp_path / name) for name in ("server", "pid")]

    pair.wires[0].writer.get_extra_info("socket").shutdown(socket.SHUT_RDWR)

    with pytest.raises(WorkerLostError):
        await running
    assert [ended.text for ended in pair.shell.newly_ended()] == ["Interrupted: the worker worker was lost."]
    assert await pair.prints("cat one.txt") == "one"
    assert not any(map(is_running, pids))


async def test_an_idle_task_gives_its_share_back_unless_something_still_runs(pair, tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "IDLE_SECONDS", 0.1)
    wait = f"until [ -e {tmp_path}/{{}} ]; do sleep 0.05; done".format
    await pair.run(f"mkdir .venv; ({wait('first')}; touch first; {wait('go')}; touch last) &")
    (tmp_path / "first").touch()
    await until((pair.path / "first").exists)
    assert not pair.wires[0].writer.is_closing()

    (tmp_path / "go").touch()

    await until(pair.wires[0].writer.is_closing)
    assert (pair.path / "last").exists()
    assert await pair.prints("ls -d .venv") == ".venv"


async def test_a_mirror_that_is_past_mending_is_made_anew_and_an_unused_one_is_swept_away(pair):
    await pair.prints("echo changed > one.txt")
    (unused := pair.workers_home / "mirrors/past").mkdir()
    unused.with_suffix(".lock").touch()
    os.utime(unused.with_suffix(".lock"), (0, 0))
    await pair.shell.close()
    await until(lambda: not unused.exists())
    for pack in pair.mirror.parent.glob("repository.git/objects/pack/*"):
        pack.unlink()

    assert await pair.prints("cat one.txt; git log --format=%s") == "changed\nChange files"
