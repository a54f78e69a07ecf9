from pathlib import Path

from tests.support.project import eventually
from tests.support.scripts import Turn, finish, shell, use, write

WAIT = use("wait_for_tasks")
BROKEN = Turn(status=400, error="The model is broken")


def part(name, script, *after, **more):
    return {"name": name, "prompt": script.prompt, "after": list(after), **more}


def writer(project, name, *after, **more):
    """A part that writes a file of its name."""
    return part(name, project.model.script(write(name, f"{name}\n"), finish(f"Wrote {name}")), *after, **more)


def delegate(*parts):
    return use("delegate", tasks=list(parts))


def send(to, text):
    return use("send_message", to=to, text=text)


def lead(project, *turns, **options):
    script = project.model.script(*turns)
    return project.start(script, lead=True, **options), script


def parts_of(project, task):
    """By name; of several with one name, the last."""
    team = project.client.task(task.id).team
    return {each.name: project.client.task(each.id) for each in (team.parts if team else ())}


def when(project, task, name, condition):
    return eventually(lambda: (found := parts_of(project, task).get(name)) and condition(found) and found)


def waiting(project, task):
    return eventually(lambda: (now := project.client.task(task.id)).waits_for_parts and now)


def statuses(task):
    return [item.status for item in task.goal.items]


def files_of(task):
    return {path.name for path in Path(task.worktree).iterdir()} - {".git", ".gitignore", "one.txt", "two.txt"}


class Hold:
    """A step at which an agent stays until it is let go."""

    def __init__(self, project, name="hold"):
        self._file = project.folder / name
        self.turn = shell(f"touch {self._file}.reached; until [ -e {self._file} ]; do sleep 0.05; done")

    def reached(self):
        eventually(self._file.with_suffix(".reached").exists)

    def let_go(self):
        self._file.touch()
