"""Stores a home of this release: python -m tests.formats.make. An archive that was released is never remade."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import msgspec

from sessions.client import Options
from sessions.version import __version__
from tests.formats.stored import HERE, pack
from tests.support.github.server import GitHub
from tests.support.model_server import ModelServer
from tests.support.pictures import picture
from tests.support.project import Project, eventually
from tests.support.reviews import finding, reviewer, submit
from tests.support.scripts import Turn, ask, finish, shell, use, write
from tests.teams.helpers import WAIT, delegate, lead, part, send, waiting, when

CONFIG = """\
model = "scripted"

[providers.local]
base_url = "{url}"

[models.scripted]
provider = "local"
window = 8000
prices = {{ input = 3, output = 15, cached = 0.3 }}

[dashboard]
theme = "agent-view-light"
"""


def fill(project):
    """A task in each state, named after it."""
    client = project.client
    project.commit({".agent-view.toml": 'check = "test -s one.txt"\n'})
    client.trust(client.repository().digest)

    def task(title, state, *turns, **options):
        started = project.rest(project.start(project.model.script(*turns), **options), state)
        return client.rename(started.id, title)

    ticked = use("goal_update", done=[1], skip=[2], reason="Not needed", note="A note")
    task("done", "done", write("done.txt"), ticked, finish(), items=("First", "Second"))
    task("question", "needs_input", write("question.txt"), ask("Which?", options=["This", "That"]))
    task("plan", "needs_input", use("submit_plan", plan="# A plan", steps=["A step"]), plan=True)
    approval = task("approval", "needs_input", shell("echo a"), shell("touch approved.txt"), permissions="ask")
    project.rest(client.approve(approval.id, always=True), "needs_input")
    task("failed", "failed", write("failed.txt"), Turn(status=400, error="Refused"))
    long = task("stopped", "done", *(write(f"{number}.txt", "long\n" * 600) for number in range(12)), finish())
    client.rewind(long.id, 2)
    client.discard(task("discarded", "done", write("discarded.txt"), write(".env", "kept\n"), finish()).id)
    client.merge(task("merged", "done", write("merged.txt"), finish()).id)


def add_newer_kinds(project):
    """What the first release did not have. Each task's title starts with "with"."""
    client, script = project.client, project.model.script
    client.write_shared_note("fixtures", "make data")

    (project.folder / "shot.png").write_bytes(picture())
    reviewer(project, submit(finding("A nit", path="total.txt", blocking=False)))
    turns = (write("total.txt", "2\n"), write("tests/test_total.sh", "grep 2 total.txt\n"), finish())
    check = "test ! -d tests || sh tests/test_total.sh"
    proven = project.done(*turns, check=check, review=True, attach=("../shot.png",))
    eventually(lambda: client.task(proven.id).proven)
    named = {"with evidence": proven, "with a dependency": project.start(script(finish()), after=proven.id)}

    (listed,) = client.batch(text=f"- [ ] {script(finish()).prompt}", options=Options(permissions="full")).started
    named["with a backlog"] = project.rest(listed)

    landed = script(send("lead", "Prices are in pence"), write("base.txt"), finish())
    team, _ = lead(project, delegate(part("base", landed), part("side", script(ask()), "base")), WAIT, WAIT)
    named["with a lead"] = when(project, team, "side", lambda it: it.pending)
    named["with a lead, landed"] = when(project, team, "base", lambda it: it.state == "merged")
    named["with parts"] = waiting(project, team)

    with contextlib.closing(github := GitHub(project)):
        client = project.client  # its environment now leads to GitHub
        named["with a pull request"] = task = project.done(write("published.txt"), finish())
        client.publish(task.id)
        github.pulls[0].merge()
        client.sync()
        project.rest(task, "merged")
    shutil.rmtree(project.folder / "github")
    project.git("remote", "remove", "origin")
    (project.folder / "user/.gitconfig").unlink()
    for title, task in named.items():
        client.rename(task.id, title)


def main():
    archive = HERE / f"{__version__}.tar.xz"
    if archive.exists():
        sys.exit(f"{archive} is there already.")
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), Path(folder, "home"), ModelServer())
        project.env = {name: project.env[name] for name in ("HOME", "AGENT_VIEW_HOME")} | {"PATH": "/usr/bin:/bin"}
        project.home.mkdir()
        project.configure(CONFIG.format(url=project.model.url))
        client = project.client
        try:
            fill(project)
            add_newer_kinds(project)
            seen = {task.id: (task, client.events(task.id)) for task in client.tasks(closed=True)}
        finally:
            client.stop_supervisor()
        Path(folder, "seen.json").write_bytes(msgspec.json.encode(seen))
        pack(project.folder, archive)


if __name__ == "__main__":
    main()
