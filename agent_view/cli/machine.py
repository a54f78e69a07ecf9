"""Commands about the repository, the machine and the supervisor."""

import textwrap
from typing import Annotated, Literal

import typer

from agent_view import labels
from agent_view.cli.arguments import JsonFlag, Yes, confirm
from agent_view.cli.output import print_finding, print_json, print_table, say, tell
from sessions.client import Client
from sessions.reports import Finding
from sessions.text import one_line, spelled_out

_STOPPED = (
    "Stopped. The next command starts it again, and so does an open dashboard or a `wait` at once. Tasks at work "
    "then resume: use `agent-view stop ID` to keep one from going on."
)


def doctor(json: JsonFlag = False) -> None:
    """Check the whole set-up, and say what to mend.

    It looks at git, the config, the model, agents, the sandbox, rules, skills, MCP servers and the project's commands.
    The model gets one small request.
    """
    _report(Client().doctor(), json)


def notify(json: JsonFlag = False) -> None:
    """Send a test notification.

    It goes through each notifier in `config.toml`. The exit status is 1 if one fails.
    """
    _report(Client().try_notifiers(), json)


def _report(findings: list[Finding], json: bool) -> None:
    if json:
        print_json(findings)
    for finding in [] if json else findings:
        print_finding(finding)
    raise typer.Exit(1 if any(finding.level == "error" for finding in findings) else 0)


def trust(json: JsonFlag = False) -> None:
    """Approve this repository's commands and MCP servers.

    The commands are those in `.agent-view.toml`. Any change needs a new approval.
    """
    repository = Client().trust()
    if json:
        return print_json(repository)
    for name, command in repository.commands.items():
        say(f"{name}: {spelled_out(command)}")
    for server in repository.servers:
        say(f"MCP server {server.name}, from {server.file}:")
        say(textwrap.indent(spelled_out(server.text), "  │ ", lambda _: True))
    for problem in repository.server_problems:
        tell(f"Left out: {problem}")
    if repository.servers:
        return tell("Trusted, until any of it changes. Servers run as you, in your checkout, outside the sandbox.")
    return tell("Trusted, until the file changes." if repository.commands else "There are no commands to trust here.")


def grants(
    revoke: Annotated[str | None, typer.Option(metavar="PREFIX", help="Ask about this one again.")] = None,
    json: JsonFlag = False,
) -> None:
    """List or revoke the commands that run without asking.

    These are the prefixes that `approve --always` has allowed in this repository.
    """
    prefixes = Client().revoke(revoke) if revoke else Client().grants()
    if json:
        return print_json(prefixes)
    return say("\n".join(prefixes)) if prefixes else tell("No command is always allowed here.")


def clean(yes: Yes = False) -> None:
    """Show the disk space in use, and offer to free some.

    It counts worktrees, trash and checkpoints. If you agree, it deletes idle spare worktrees and what closed tasks
    left.
    """
    client = Client()
    entries = client.disk()
    rows = [
        (
            entry.task,
            one_line(entry.title, 48),
            entry.kind,
            labels.size(entry.bytes),
            "" if entry.freeable else "in use",
        )
        for entry in entries
    ]
    print_table(("ID", "TITLE", "WHAT", "SIZE", ""), rows)
    if not (freeable := [entry for entry in entries if entry.freeable]):
        return tell("There is nothing to free.")
    size = labels.size(sum(entry.bytes for entry in freeable))
    tell("The trash holds ignored files, such as .env, that git does not have. A task keeps its last checkpoint.")
    confirm(f"Delete {size} for good?", yes)
    return tell(labels.freed(client.clean(sorted({entry.task for entry in freeable})), freeable))


def supervisor(
    action: Annotated[Literal["status", "stop"], typer.Argument(metavar="status|stop", help="Neither starts it.")],
    json: JsonFlag = False,
) -> None:
    """Show or stop the background process.

    Tasks at work resume when the next command starts it again.
    """
    pid = Client().stop_supervisor() if action == "stop" else Client().supervisor_pid()
    if json:
        print_json({"pid": pid})
    elif action == "stop":
        tell(_STOPPED if pid else "It was not running.")
    else:
        say(f"Running, with pid {pid}." if pid else "Not running.")
