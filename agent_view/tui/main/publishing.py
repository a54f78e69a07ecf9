"""What the commands for pull requests do."""

from typing import Any

from textual.app import App

from agent_view.blocking import call
from agent_view.tui.support.toasts import tell
from sessions.client import Client
from sessions.errors import NeedsConsentError
from sessions.task import Task
from sessions.text import count


async def publish(app: App[Any], client: Client, task: Task) -> None:
    from agent_view.tui.dialogs.publish import PublishDialog
    from agent_view.tui.widgets.dialog import Confirm

    if not (choice := await app.push_screen_wait(PublishDialog(task))):
        return
    try:
        published = await call(client.publish, task.id, follow=choice.follow, draft=choice.draft)
    except NeedsConsentError as refusal:
        if not await app.push_screen_wait(Confirm("Not published", refusal.reasons, verb="Publish anyway")):
            return
        published = await call(client.publish, task.id, follow=choice.follow, draft=choice.draft, anyway=True)
    said = (f"Pushed {published.branch} to {published.remote}.", published.url, published.note)
    tell(app, " ".join(filter(None, said)), "error" if published.failed else "information")


async def sync(app: App[Any], client: Client, *, everywhere: bool) -> None:
    pulls = [task.pull_request for task in await call(client.sync, everywhere=everywhere) if task.pull_request]
    if problem := next((pull.unreachable for pull in pulls if pull.unreachable), None):
        tell(app, problem, "warning")
    else:
        tell(app, f"Looked at {count(len(pulls), 'pull request')}." if pulls else "No task has an open pull request.")
