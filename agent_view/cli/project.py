"""Commands about how a repository is set up and checked."""

from typing import Annotated, Any

import typer

from agent_view.cli.arguments import JsonFlag, TaskId, Yes, confirm
from agent_view.cli.describe import next_step, standing
from agent_view.cli.output import print_finding, print_json, say, tell
from sessions.client import Client
from sessions.events import CheckRan
from sessions.reports import Trial
from sessions.text import one_line, spelled_out


def _override(name: str) -> Any:
    return typer.Option(metavar="COMMAND", help=f"In place of the proposed `{name}`. An empty one leaves it out.")


def init(
    setup: Annotated[str | None, _override("setup")] = None,
    check: Annotated[str | None, _override("check")] = None,
    run: Annotated[str | None, _override("run")] = None,
    yes: Yes = False,
    json: JsonFlag = False,
) -> None:
    """Find out how to install, test and run this project.

    It proposes the commands, tries them in a scratch worktree, and writes them to `.agent-view.toml`.
    """
    client = Client()
    given = {name: text for name, text in (("setup", setup), ("check", check), ("run", run)) if text is not None}
    commands = {name: text for name, text in (client.propose() | given).items() if text.strip()}
    for name, command in commands.items():
        tell(f"{name:<9}{spelled_out(command)}")
    if commands:
        confirm("Try these commands, and trust them from now on?", yes)
    trial = _follow(client, commands, quiet=json)
    if json:
        print_json(trial)
    failed = any(finding.level == "error" for finding in trial.findings)
    if not trial.written:
        tell("Nothing was written. Give another command with --setup, or none with --setup ''.")
    elif failed:
        tell(f"Wrote {trial.written}. Mend the check, or give another with --check; then run `agent-view init` again.")
    else:
        tell(f'Wrote and trusted {trial.written}.\nNext: agent-view run "what to do"')
    raise typer.Exit(1 if failed else 0)


def check(
    task: TaskId,
    command: Annotated[str | None, typer.Argument(metavar="[COMMAND]", help="Becomes its check first.")] = None,
    json: JsonFlag = False,
) -> None:
    """Run a task's check now, or give it another.

    The exit status is 1 if it fails.
    """
    client = Client()
    _report(client, task, client.check(task, command), json)


def setup(task: TaskId, json: JsonFlag = False) -> None:
    """Run the repository's set-up again for a task.

    It runs in the task's worktree, outside the sandbox.
    """
    client = Client()
    _report(client, task, client.setup(task), json)


def _follow(client: Client, commands: dict[str, str], *, quiet: bool) -> Trial:
    shown = Trial(commands=commands)
    with client.follow_init(commands) as steps:
        for trial in steps:
            for finding in [] if quiet else trial.findings[len(shown.findings) :]:
                print_finding(finding)
            if trial.activity is None:
                return trial
            if trial.activity != shown.activity:
                tell(f"  {trial.activity}…")
            shown = trial
    return shown


def _report(client: Client, name: str, ran: CheckRan, json: bool) -> None:
    if json:
        print_json(ran)
    elif ran.text.strip():
        say(ran.text.rstrip())
    task = client.task(name)
    tell(f"`{one_line(ran.command)}` {'passed' if ran.passed else 'failed'} in {ran.seconds:.1f}s.")
    tell("\n  ".join(filter(None, (standing(task), next_step(task)))))
    raise typer.Exit(0 if ran.passed else 1)
