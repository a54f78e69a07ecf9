"""The sheets that come before a merge, a discard or an unmerge: what it would do, and one button."""

from collections.abc import Iterable, Sequence

from textual.content import Content

from agent_view import teams
from agent_view.page.nodes import Child, Node, h
from agent_view.page.screens import controls
from agent_view.page.screens.controls import address, buttons, form, sheet
from agent_view.page.screens.diff import file_line
from agent_view.views import previews, wording
from sessions.lifecycle import obstacle
from sessions.reports import DiscardPreview, FileChange, MergePreview
from sessions.task import Task
from sessions.text import count, printable
from sessions.verdict import verdict

_MOST_FILES = 50


def merge(task: Task, preview: MergePreview, unsent: int) -> list[Node]:
    route = h("p.route", f"{task.branch} → ", h("span.primary", preview.into or "?"))
    findings = _lines([*previews.merge_obstacles(preview), *previews.merge_findings(task, preview, unsent)])
    again = controls.opener("Look again", controls.part("merge", task=task.id), "small")
    overtaken = h("p.overtaken", h("span", "This has changed since."), again, data_standing=controls.standing(task))
    about = [h("h3", task.title), route, overtaken, findings, _files(preview.files)]
    if preview.obstacle or not preview.tree:
        return sheet("Merge", about)
    strategies = (h("option", f"{name.capitalize()}: {it}", value=name) for name, it in previews.STRATEGIES.items())
    how = h(
        "details.options",
        h("summary", "Strategy and message"),
        h("label", "Strategy", h("select", strategies, name="strategy")),
        h("label", "Commit message", h("textarea", preview.message, name="message", rows="4")),
    )
    look = "main" if task.ready and not task.in_review else ""
    plain = None if preview.conflicts else h(f"button.{look}", f"Merge into {preview.into}")
    needs_agent = preview.conflicts or verdict(task).action == "resolve"
    resolve = h("button.main", "Resolve and merge", name="resolve", value="true") if needs_agent else None
    asked = form(
        "merge",
        about,
        how,
        buttons(plain, resolve),
        look="slow",
        draft=f"merge {task.id}",
        proposed=printable(preview.message),
        task=task.id,
        tree=preview.tree,
    )
    return sheet("Merge", asked)


def outdated(task: Task) -> list[Node]:
    why = wording.caution("Its files have changed since you opened the diff, so this is not the work that you read.")
    read = h("a.button.main", "Show the latest diff", href=address(task.id, "diff"), data_latest=True, data_close=True)
    return sheet("Merge", h("h3", task.title), h("p", why), buttons(read))


def discard(task: Task, preview: DiscardPreview, known: teams.Tasks, unsent: int) -> list[Node]:
    if preview.obstacle:
        return sheet("Discard", h("h3", task.title), h("p", wording.problem(preview.obstacle)))
    stranded = [wording.quoted(known[other]) for other in preview.dependants]
    about = [
        h("h3", task.title),
        _lines(previews.discard_findings(task, stranded, unsent)),
        _files(preview.files),
        _lines([*previews.discard_leftovers(preview), wording.muted(previews.WAY_BACK)]),
    ]
    go = buttons(h("button.danger", "Discard"))
    return sheet("Discard", form("discard", about, go, look="slow", task=task.id, tree=preview.tree or ""))


def unmerge(task: Task) -> list[Node]:
    if found := obstacle(task, "unmerge"):
        return sheet("Unmerge", h("p", found.about("This task")))
    assert task.landed
    about = f"Take its work off {task.landed.into} again? The task comes back, as it was before the merge."
    return sheet("Unmerge", h("h3", task.title), h("p", about), buttons(controls.unmerge(task, "Unmerge", "danger")))


def _lines(lines: Iterable[Content]) -> Node:
    return h("div.findings", (h("p", line) for line in lines if line))


def _files(files: Sequence[FileChange]) -> Child:
    rest = files[_MOST_FILES:] and h("li.muted", f"… and {count(len(files) - _MOST_FILES, 'more file')}")
    return h("ul.files", (h("li", file_line(file)) for file in files[:_MOST_FILES]), rest or None) if files else None
