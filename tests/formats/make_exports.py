"""Stores exports of the present version: python -m tests.formats.make_exports. Released ones are never remade."""

import shutil
import sys
from pathlib import Path

from sessions.supervisor.commands.travel.parcel import VERSION
from tests.formats.stored import HERE
from tests.support.model_server import ModelServer
from tests.support.pictures import picture
from tests.support.project import Project
from tests.support.scripts import ask, finish, shell, use, write
from tests.teams.helpers import WAIT, delegate, lead, part, waiting, when, writer

FOLDER = Path("/tmp/example")  # an export names the places that it came from


def fill(project):
    """Each task is named for what it shows."""
    client, script = project.client, project.model.script
    (FOLDER / "shot.png").write_bytes(picture())
    turns = (write("a.txt", "first\n"), shell("echo second | tee a.txt"), use("goal_update", done=[1]), ask("Which?"))
    options = {"items": ("First",), "attach": (str(FOLDER / "shot.png"),), "check": "test -e a.txt"}
    asking = project.rest(project.start(script(*turns), **options), "needs_input")
    Path(asking.worktree, "uncommitted.txt").write_text("by hand\n")
    later = project.start(script(finish()), after=asking.id)
    team, _ = lead(project, delegate(writer(project, "landed"), part("asking", script(ask()))), WAIT)
    when(project, team, "landed", lambda it: it.state == "merged")
    when(project, team, "asking", lambda it: it.pending)
    named = {"question": asking, "after": later, "lead": waiting(project, team)}
    return [client.rename(task.id, title).id for title, task in named.items()]


def main():
    if (stored := HERE / f"exports-v{VERSION}").exists():
        sys.exit(f"{stored} is there already.")
    FOLDER.mkdir()
    project = Project(FOLDER, FOLDER / "home", ModelServer())
    project.env["PATH"] = "/usr/bin:/bin"
    try:
        project.client.export(*fill(project), to=stored)
        project.git("bundle", "create", "--quiet", str(stored / "repository.bundle"), "HEAD", "main")
    finally:
        project.client.stop_supervisor()
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
