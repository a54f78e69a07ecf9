"""How a task succeeded, as a skill for later tasks."""

from collections.abc import Sequence

from sessions.summaries import whole_summary
from sessions.task import Task
from sessions.text import head_and_tail


def write_skill(name: str, task: Task, files: Sequence[str]) -> str:
    import yaml

    steps = (item.full_text for item in task.goal.items if item.status == "done")
    sections = {
        "The task": head_and_tail(task.goal.objective, 2000),
        "What worked": whole_summary(task),
        "Plan": task.plan,
        "Steps": "\n".join(f"{number}. {text}" for number, text in enumerate(steps, 1)),
        "Notes": task.goal.notes,
        "Files": "\n".join(f"- {path}" for path in files[:30]),
        "Check": task.check and f"    {task.check}",
    }
    about = {"name": name, "description": f"An approach that worked for: {task.title}"}
    body = "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items() if text)
    return f"---\n{yaml.safe_dump(about, sort_keys=False, allow_unicode=True, width=1000)}---\n\n{body}\n"
