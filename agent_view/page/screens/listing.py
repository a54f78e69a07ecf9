"""The tasks, grouped by what the user should do about them."""

import time
from collections import defaultdict
from pathlib import PurePath

from agent_view import batches, labels, teams
from agent_view.page.nodes import Child, Node, classes, h
from agent_view.page.screens.controls import address, glyph, opener, part
from agent_view.views import folding, groups, standing, totals
from agent_view.views.phrases import diff_figures, joined
from sessions.reports import RepositoryInfo
from sessions.task import Task
from sessions.text import one_line


def in_need(tasks: teams.Tasks) -> set[str]:
    return {it.id for it in tasks.values() if groups.group(it) is groups.NEEDS_YOU and folding.counts(it, tasks)}


def title(waiting: set[str], repository: RepositoryInfo | None) -> str:
    """Of the browser's tab."""
    return f"{f'({len(waiting)}) ' if waiting else ''}{_place(repository)} · Agent View"


def notices(banner: str | None, problem: str) -> Node:
    trouble = problem and h("p.trouble", f"This may be out of date. {problem}", role="alert")
    return h("aside.notices", banner and h("p.banner", banner), trouble, key="notices", aria_label="Notices")


class TaskListing:
    """It is made again only when a task has changed or aged, and so is each row."""

    def __init__(self) -> None:
        self.waiting: set[str] = set()
        self._made: tuple[teams.Tasks, object, Node] | None = None
        self._rows: dict[str, tuple[object, Node]] = {}

    def of(self, tasks: teams.Tasks, repository: RepositoryInfo | None, text: str) -> Node:
        moment = (text, int(time.time() // 5))
        if not (self._made and self._made[0] is tasks and self._made[1] == moment):
            self.waiting = in_need(tasks)
            self._made = tasks, moment, self._make(tasks, repository, text)
        return self._made[2]

    def _make(self, tasks: teams.Tasks, repository: RepositoryInfo | None, text: str) -> Node:
        own, under = folding.arrange(tasks, text, lambda _: True)
        grouped, attempts = defaultdict(list), standing.attempts(tasks)
        several = sum(groups.is_merging(task) and not task.parent for task in own) > 1
        for task in own:
            grouped[groups.MERGING if several and groups.is_merging(task) else groups.group(task)].append(task)

        def item(task: Task) -> Node:
            tag = standing.tag(task, attempts, everywhere=repository is None)
            return self._item(task, tasks, tag, under.get(task.id, []), unfolded=bool(text))

        sections = [
            _section(group, members, tasks, [item(task) for task in groups.in_order(group, members)], text)
            for group in groups.GROUPS
            if (members := grouped[group])
        ]
        nothing = "No task matches." if text else "No tasks yet. Each gets its own worktree and branch."
        return h(
            "nav.tasks",
            _header(tasks, repository),
            h("div.scroller", sections or h("p.empty", nothing), key="rows"),
            h(
                "div.dock",
                h("input", type="search", id="filter", placeholder="Filter", aria_label="Filter", data_key="/"),
                opener("New task", part("new"), "main", data_key="n"),
                key="dock",
            ),
            key="tasks",
            aria_label="Tasks",
        )

    def _item(self, task: Task, tasks: teams.Tasks, tag: str, parts: list[Task], *, unfolded: bool) -> Node:
        moment = standing.age(task), standing.countdown(task), teams.borrowed(task, tasks)
        look = (task, tag, parts, unfolded, moment, standing.worst_conflict(task, tasks))
        if task.id not in self._rows or self._rows[task.id][0] != look:
            rows = h("ul", (h("li", _part_row(each, tasks), key=each.id) for each in parts), key="parts")
            team = h("details.team", h("summary", "Parts"), rows, key="team", open=unfolded)
            self._rows[task.id] = look, h("li", _row(task, tasks, tag), team if parts else None, key=task.id)
        return self._rows[task.id][1]


def _place(repository: RepositoryInfo | None) -> str:
    return one_line(PurePath(repository.root).name, 30) if repository else "all repositories"


def _header(tasks: teams.Tasks, repository: RepositoryInfo | None) -> Node:
    return h(
        "header",
        h("h1", h("span.primary", "Agent View"), " ", _place(repository)),
        h("p.totals", (h("span", total) for total in totals.totals(tasks) if total)),
        (landing := joined(totals.landing(tasks.values()))) and h("p", landing),
        key="header",
    )


def _section(group: groups.Group, members: list[Task], tasks: teams.Tasks, items: list[Node], text: str) -> Node:
    number = sum(folding.counts(task, tasks) for task in members)
    heading = h("h2", h(f"span.{classes(group.tone)}", group.heading), " ", h("span.muted", str(number or "")))
    if group is groups.HISTORY and not text:
        return h("details.group", h("summary", heading), h("ul", items, key="items"), key="folded history")
    return h("section.group", heading, h("ul", items, key="items"), key=group.heading)


def _row(task: Task, tasks: teams.Tasks, tag: str) -> Node:
    lead = teams.lead_of(task, tasks)
    name: Child = [one_line(lead.title, 30), h("span.muted", " › "), teams.name(task)] if lead else one_line(task.title)
    figures = joined((standing.venue_mark(task), standing.app_mark(task), diff_figures(task.diff)), " ")
    in_batch = task.batch and batches.stage(task)
    return _link(
        task,
        h("span.title", tag and h("span.secondary", f"{tag} "), name),
        h("span.side", h("span.progress", standing.progress_bar(task), aria_hidden="true"), standing.age(task)),
        h("span.status", in_batch or standing.status_line(task, tasks)),
        h("span.side", figures, " ", teams.cost(task, tasks)),
        (h("span.alert", f"⚠ {one_line(text)}") for text in standing.brief_warnings(task, tasks)),
    )


def _part_row(task: Task, tasks: teams.Tasks) -> Node:
    name = h("span.title", teams.name(task), " ", h("span.status", standing.status_line(task, tasks)))
    return _link(task, name, h("span.side", joined((standing.venue_mark(task), diff_figures(task.diff)), " ")))


def _link(task: Task, *cells: Child) -> Node:
    look = f"{'closed' * task.closed} {'waits' * task.needs_user} {'unread' * task.unread}"
    unread = h("span.unseen", "Unread") if task.unread else None
    return h(f"a.row.{look}", state_sign(task), cells, unread, key="row", href=address(task.id), data_task=task.id)


def state_sign(task: Task) -> Node:
    return glyph("", "spinner") if groups.in_motion(task) else glyph(labels.glyph(task), classes(groups.tone(task)))
