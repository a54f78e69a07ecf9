"""The sheet that starts a task."""

from agent_view.page.nodes import Node, h
from agent_view.page.screens import controls
from agent_view.views.wording import caution
from sessions.reports import RepositoryInfo, Settings

_SWITCHES = {
    "plan": "Plan first, and wait for my approval",
    "review": "Have a second agent review it",
    "lead": "Let it split the work among a team",
}


def sheet(repository: RepositoryInfo, settings: Settings) -> list[Node]:
    untrusted = "This repository's commands are not trusted yet. Read them, and run `agent-view trust` in a terminal."
    problem = settings.problem or (None if repository.trusted else untrusted)
    prompt = "What should the agent do?"
    check = repository.commands.get("check", "A command that must pass")
    options = h(
        "details.options",
        h("summary", "Options"),
        h("label", "Check", h("input.code", name="check", placeholder=check, autocapitalize="off", spellcheck="false")),
        h("label", "Model or agent", h("select", _workers(settings), name="worker")),
        (h("label.switch", h("input", type="checkbox", name=name, value="true"), it) for name, it in _SWITCHES.items()),
    )
    asked = controls.form(
        "start",
        problem and h("p", caution(problem)),
        h("textarea", name="text", rows="5", placeholder=prompt, aria_label=prompt, autofocus=True, dir="auto"),
        controls.picked_files(),
        h("p.muted", f"It starts from {repository.branch or 'the present commit'}."),
        options,
        controls.buttons(controls.file_picker("Attach a photo", "Attach a photo"), h("button.main", "Start")),
        draft="new task",
    )
    return controls.sheet("New task", asked)


def _workers(settings: Settings) -> list[Node]:
    named = [("model", name) for name in settings.models] + [("agent", name) for name in settings.agents]
    usual = h("option", f"The default, {settings.agent or settings.model or 'if any'}", value="")
    return [usual, *(h("option", name, value=f"{kind} {name}") for kind, name in named)]
