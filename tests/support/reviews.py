"""A scripted reviewer."""

from tests.support.scripts import use


def finding(text="It drops the currency", *, path="a.txt", line=1, blocking=True):
    return {"path": path, "line": line, "text": text, "blocking": blocking}


def submit(*findings):
    return use("submit_review", findings=findings)


def reviewer(project, *turns):
    """From now on these turns answer every review, whichever task it is of."""
    script = project.model.script(*turns)
    project.model.side["review"] = script.next_turn
    return script
