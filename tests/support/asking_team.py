"""A real team that comes to rest on a question, for the front ends to show."""

from tests.support.scripts import ask, finish, use, write


def asking_team(project):
    """The lead's script. Its part `base` writes to it and lands, `side` asks, and `top` waits for both."""
    script = project.model.script
    scripts = {
        "base": script(use("send_message", to="lead", text="Prices are in pence"), write("base"), finish()),
        "side": script(ask("Which side?", options=["Left", "Right"]), write("side"), finish()),
        "top": script(write("top"), finish()),
    }
    parts = [{"name": name, "prompt": its.prompt} for name, its in scripts.items()]
    parts[-1]["after"] = ["base", "side"]
    return script(use("delegate", tasks=parts), use("wait_for_tasks"), use("wait_for_tasks"), finish())
