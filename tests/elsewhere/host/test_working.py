"""Commands work as they do without a host."""

import json
import os
import shutil
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from sessions.client import AgentViewError, Client, Options
from tests.support.pictures import picture
from tests.support.project import KEY
from tests.support.scripts import ask, finish, shell, write

pytestmark = pytest.mark.elsewhere


def test_a_task_has_the_hosts_environment_and_the_users_keys_which_are_not_stored(lone, model, box):
    lone.env["ONLY_HERE"] = "yes"
    script = model.script(shell("echo $WHERE-$ONLY_HERE-$OPENAI_API_KEY"), ask(), finish())
    task = lone.rest(lone.start(script), "needs_input")
    assert "box--\n" in script.seen[1].results[0] + "\n" and task.worktree.startswith(str(box.home))
    lone.cli("supervisor", "stop")  # as a reboot does
    assert box.client.supervisor_pid() is None and lone.client.supervisor_pid() is None
    lone.client.continue_(task.id, "Yes")
    lone.rest(task)
    assert {seen.headers["authorization"] for seen in script.seen} == {f"Bearer {KEY}"}
    files = [file for place in (box.folder, lone.home, lone.repo) for file in place.rglob("*") if file.is_file()]
    assert [file for file in files if KEY.encode() in file.read_bytes()] == []


def test_a_task_starts_from_what_the_user_has_checked_out_or_names(lone, model, box):
    def base_and_target(client=None, **options):
        task = (client or lone.client).run(model.script(finish()).prompt, Options(permissions="full", **options))
        return task.base, task.target

    first = lone.git("rev-parse", "HEAD")
    lone.git("switch", "--quiet", "-c", "feature/one")
    feature = lone.commit({"src/a.py": "a\n"})
    lone.git("tag", "v1")
    assert base_and_target() == (feature, "feature/one") and box.git("describe", "--tags") == "v1"
    assert lone.client.repository().branch == "feature/one"
    lone.git("commit", "--quiet", "--amend", "-m", "Amended")
    assert base_and_target()[0] == (amended := lone.git("rev-parse", "HEAD"))
    assert base_and_target(base="main") == (first, "main")
    assert base_and_target(base="HEAD~1") == (first, "feature/one")
    lone.git("update-ref", "refs/remotes/origin/main", feature)
    assert base_and_target(base="origin/main") == (feature, "main")
    assert Client(lone.repo / "src", lone.env).run("Work here", Options(permissions="full")).folder == "src"
    lone.git("worktree", "add", "--quiet", "--detach", str(lone.folder / "second"), "main")
    assert base_and_target(Client(lone.folder / "second", lone.env)) == (first, None)
    assert base_and_target() == (amended, "feature/one")


def test_the_repositorys_commands_count_before_they_are_committed(lone, box):
    lone.cli("init", "--check", "test -f a.txt || test -f one.txt", "--yes")
    assert "one.txt" in lone.read(".agent-view.toml")
    assert lone.done(write("a.txt"), finish()).verified
    lone.write({".agent-view.toml": 'check = "test -f b.txt"\n'})
    assert "agent-view trust" in lone.cli("run", "Anything", status=1).stderr
    assert lone.client.trust().commands == {"check": "test -f b.txt"}
    lone.commit({".agent-view.toml": 'check = "true"\n'})
    assert lone.client.repository().commands == {"check": "true"} and box.git("status", "--porcelain") == ""
    (box.repo / ".agent-view.toml").write_text("# Edited on the host\n")
    lone.write({".agent-view.toml": 'check = "false"\n'})
    assert "not yours" in lone.cli("trust", status=1).stderr
    assert (box.repo / ".agent-view.toml").read_text() == "# Edited on the host\n"


def test_files_of_this_machine_go_there_and_come_back(lone, model, box):
    (lone.folder / "it's a shot.png").write_bytes(picture())
    lone.write({"notes.txt": "From the laptop\n"})
    script = model.script(write("a.txt"), ask(), finish())
    task = lone.rest(lone.start(script, attach=("../it's a shot.png",)), "needs_input")
    with pytest.raises(AgentViewError, match=r"Cannot attach .*repo/missing\.txt"):
        lone.client.continue_(task.id, "This", attach=["missing.txt"])
    lone.client.continue_(task.id, "This", attach=["notes.txt"])
    lone.rest(task)
    assert script.seen[0].images and "From the laptop" in script.seen[-1].text

    skill = Path(lone.client.save_skill(task.id))
    assert skill.is_relative_to(lone.repo) and skill.read_text() and box.git("status", "--porcelain") == ""
    (exported,) = lone.client.export(task.id, to="../carried")
    assert Path(exported.place).parent == lone.folder / "carried" and Path(exported.place).is_file()
    lone.client.discard(task.id)
    box.client.stop_supervisor()
    (box.home / "state/tasks.db").unlink()
    (imported,) = json.loads(lone.cli("import", "../carried", "--json").stdout)
    assert Path(imported["worktree"]).is_relative_to(box.home) and imported["title"] == task.title
    (broken := lone.folder / "carried" / Path(exported.place).name).write_bytes(b"broken")
    assert str(broken) in lone.cli("import", "../carried", status=1).stderr
    assert [list(inbox.iterdir()) for inbox in box.home.glob("state/inbox-*")] == [[]]

    lone.client.save_settings(theme="nord")
    assert lone.client.settings().theme == "nord" and not (box.home / "config.toml").exists()


def test_an_app_on_the_host_has_an_address_here(lone, box):
    lone.commit({".agent-view.toml": 'run = "python3 -m http.server --bind 127.0.0.1 $PORT"\n'})
    lone.client.trust()
    task = lone.done(write("page.txt", "Hello\n"), finish())
    url = lone.cli("try", task.id).stdout.strip()
    assert url == lone.client.task(task.id).app.url != box.client.task(task.id).app.url
    assert build_opener(ProxyHandler({})).open(f"{url.rstrip('/')}/page.txt").read() == b"Hello\n"


def test_large_files_and_submodules_cross_from_a_shallow_clone(lone, new_box):
    lone.env["GIT_ALLOW_PROTOCOL"] = "file:ssh"
    (new_box.folder / ".gitconfig").write_text('[protocol "file"]\nallow = always\n')
    lone.commit({"one.txt": "again\n"})
    lone.repo.rename(upstream := lone.folder / "upstream")
    lone.git("clone", "--quiet", "--depth=1", f"file://{upstream}", str(lone.repo), cwd=lone.folder)
    shutil.copy(upstream / ".git/config", lone.repo / ".git/config")
    lone.git("lfs", "install", "--local")
    lone.git("submodule", "--quiet", "add", str(upstream), "vendor")
    (lone.repo / "old.bin").write_bytes(old := os.urandom(5000))
    lone.write({".gitattributes": "*.bin filter=lfs -text\n"})
    lone.git("add", ".")
    lone.git("commit", "--quiet", "-m", "Add large files")
    assert new_box.add().notes == ()
    lone.client.merge(lone.done(shell("cat old.bin vendor/one.txt > new.bin"), finish()).id)
    assert (lone.repo / "new.bin").read_bytes() == old + b"again\n"
    assert lone.git("show", "HEAD:new.bin").startswith("version ") and lone.git("status", "--porcelain") == ""
