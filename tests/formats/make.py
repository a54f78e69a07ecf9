"""Stores a home of the present format: python -m tests.formats.make. An archive that was released is never remade."""

import sys
import tempfile
from pathlib import Path

import msgspec

from sessions.store import MIGRATIONS
from tests.formats.stored import HERE, pack
from tests.support.model_server import ModelServer
from tests.support.project import Project
from tests.support.scripts import Turn, ask, finish, shell, use, write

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


def main():
    archive = HERE / f"v{len(MIGRATIONS)}.tar.xz"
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
            seen = {task.id: (task, client.events(task.id)) for task in client.tasks(closed=True)}
        finally:
            client.stop_supervisor()
        Path(folder, "seen.json").write_bytes(msgspec.json.encode(seen))
        pack(project.folder, archive)


if __name__ == "__main__":
    main()
