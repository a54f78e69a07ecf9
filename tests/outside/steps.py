"""Steps of scripts, and situations, that several modules use."""

from tests.support.project import eventually

WAIT = ("tool", "wait_for_tasks", {})
FINISH = ("tool", "task_finish", {"summary": "Mended"})
PLAN = ("tool", "submit_plan", {"plan": "Posts first", "steps": ["Set the posts"]})


def delegate(*names, **more):
    return ("tool", "delegate", {"tasks": [{"name": name, "prompt": f"Make {name}", **more} for name in names]})


def send(to, text):
    return ("tool", "send_message", {"to": to, "text": text})


def waiting(stage, task):
    return eventually(lambda: (now := stage.client.task(task.id)).waits_for_parts and now)


def parts_of(stage, task):
    return [each for each in stage.client.tasks(closed=True) if each.parent == task.id]


def gate_of(stage):
    return stage.folder / "gate"


def start_lead(stage, *turns, parts=None, **options):
    """Unless it is given others, it has a part named posts, which works until the gate exists."""
    parts = parts or {"posts": [[("wait_for", str(gate_of(stage))), ("edit", "posts", "x"), ("say", "Posts set")]]}
    return stage.play(*turns, parts=parts, lead=True, **{"permissions": "full", **options})


def start_wait(stage, *steps):
    """A lead that takes these steps after it delegates, and now waits for a part that is at work."""
    task = waiting(stage, start_lead(stage, [delegate("posts"), *steps], [delegate("posts"), FINISH]))
    eventually(lambda: stage.noted("posts.prompts"))
    return task


def assert_the_wait_goes_on(stage, task):
    waiting(stage, task)
    eventually(lambda: stage.noted("posts.prompts")[1:])
    assert len(stage.noted("starts")) == 1

    gate_of(stage).touch()
    assert (stage.rest(task).diff.files, len(parts_of(stage, task))) == (1, 1)
    assert "> Posts set" in stage.noted("prompts")[1]
    assert "already been started" in stage.noted("results")[-2][1]


def start_long_command(stage):
    pid_file = stage.folder / "pid"
    first = [("say", "Starting"), ("run", f"echo $$ > {pid_file}; exec sleep 600")]
    task = stage.play(first, [("say", "Resumed")], permissions="full")
    return task, int(eventually(lambda: pid_file.exists() and pid_file.read_text()))
