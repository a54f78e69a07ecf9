"""Calls about the checkout and the settings, of which a part is on this machine."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sessions.config import load_config
from sessions.errors import AgentViewError
from sessions.hosting import errands
from sessions.hosting.link.mirror import PROJECT_FILE, read_small
from sessions.hosting.link.visit import Visit
from sessions.reports import RepositoryInfo, ServeSettings, Settings, Trial
from sessions.rpc import calls
from sessions.supervisor.commands.config_editing import edit_config
from sessions.text import well_formed
from sessions.workspace.git.repository import branches


def repository(visit: Visit, call: calls.GetRepository) -> Iterator[RepositoryInfo]:
    visit.catch_up()
    found = visit.supervisor.ask(call)
    names = dict.fromkeys((*map(well_formed, branches(visit.git)), *found.branches))
    yield replace(found, branch=visit.checkout.branch, branches=tuple(names))


def trust(visit: Visit, call: calls.Trust) -> Iterator[msgspec.Raw]:
    visit.require_caught_up(None)
    yield from visit.forward(call)


def init(visit: Visit, call: calls.Init) -> Iterator[Trial]:
    visit.require_caught_up(None)
    file = visit.checkout.root / PROJECT_FILE
    before = read_small(file)
    for answer in visit.forward(call):
        if (trial := msgspec.json.decode(answer, type=Trial)).written:
            content = visit.tunnel.ask(errands.HandOver(visit.mirror.path, PROJECT_FILE))
            visit.mirror.looked_through = None
            if read_small(file) != before:
                raise AgentViewError(f"{file} changed during the trial, and was left as it is. Try again.")
            file.write_bytes(content)
            trial = replace(trial, written=str(file))
        yield trial


def save_skill(visit: Visit, call: calls.SaveSkill) -> Iterator[str]:
    (answer,) = visit.forward(call)
    if not (written := Path(msgspec.json.decode(answer, type=str))).is_relative_to(visit.mirror.path):
        yield f"{visit.tunnel.destination}:{written}"
        return
    name = written.relative_to(visit.mirror.path)
    content = visit.tunnel.ask(errands.HandOver(visit.mirror.path, str(name)))
    if (file := visit.checkout.root / name).exists():
        raise AgentViewError(f"{file} already exists. Rename the task to save under another name.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    yield str(file)


def try_endpoint(visit: Visit, call: calls.ListModels | calls.TryModel) -> Iterator[msgspec.Raw]:
    visit.supervisor.lend(filter(None, [call.endpoint.key_variable]))
    yield from visit.forward(call)


def settings(visit: Visit, call: calls.GetSettings | calls.SaveSettings) -> Iterator[Settings]:
    """The dashboard and the page run here, so theirs are this machine's."""
    if isinstance(call, calls.SaveSettings):
        if call.theme:
            edit_config(visit.home.config_file, {("dashboard", "theme"): call.theme})
        if call.endpoint and call.endpoint.key_variable:
            visit.supervisor.lend([call.endpoint.key_variable])
            visit.tunnel.key_variables += (call.endpoint.key_variable,)
        call = replace(call, theme=None)
    (answer,) = visit.forward(calls.GetSettings() if call == calls.SaveSettings() else call)
    found, ours = msgspec.json.decode(answer, type=Settings), load_config(visit.home, {})
    yield replace(
        found,
        config_file=f"{visit.tunnel.destination}:{found.config_file}",
        theme=ours.dashboard.theme,
        keys=ours.dashboard.keys,
        serve=ServeSettings(**ours.serve.model_dump()),
    )
