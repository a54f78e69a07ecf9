"""A task's Goal: its objective, its checklist, its check and its notes."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from agent_view import labels, teams
from agent_view.page.nodes import Child, Node, classes, h
from agent_view.page.screens.controls import address, glyph
from agent_view.page.screens.markdown import MOST_SHOWN, prose
from agent_view.views import checklist
from goals import Item
from sessions.task import Task
from sessions.text import head_and_tail


def pane(task: Task, tasks: teams.Tasks) -> Iterator[Child]:
    goal, (state, tone) = task.goal, checklist.check_state(task)
    yield _section("Goal", h("p", head_and_tail(goal.objective.strip(), MOST_SHOWN), dir="auto"))
    yield _section(f"Checklist {labels.progress(task)}", _checklist(task, tasks))
    yield _section("Check", task.check and h("pre", f"$ {task.check}"), h(f"p.{classes(tone)}", state))
    if task.plan:
        yield _section("Plan", prose(task.plan))
    yield _section("Notes", h("p", head_and_tail(goal.notes, MOST_SHOWN)) if goal.notes else h("p.muted", "None yet."))
    facts = checklist.particulars(task) | {"Branch": task.branch}
    yield _section("Task", h("dl", ([h("dt", name), h("dd", text)] for name, text in facts.items())))


def _section(heading: str, *content: Child) -> Node:
    return h("div", h("h3", heading), content, key=heading.split()[0])


def _checklist(task: Task, tasks: teams.Tasks) -> Iterator[Child]:
    parts = [checklist.part_line(part, tasks) for part in task.team.parts] if task.team else []
    links = {part.item: address(part.id) for part in task.team.parts} if task.team else {}
    for group, items in groupby(task.goal.items, lambda item: item.group):
        yield [group and h("h4", group), h("ul.checklist", (_item(it, parts, links.get(it.id)) for it in items))]
    if not task.goal.items:
        yield h("p.muted", "The agent drafts a checklist." if task.active else "No checklist yet.")


def _item(item: Item, parts: Sequence[checklist.PartLine], link: str | None) -> Node:
    tone, style = checklist.ITEM_TONES[item.status]
    return h(
        "li",
        glyph(labels.ITEM_GLYPHS[item.status], classes(tone)),
        h(f"{'a' if link else 'span'}.{classes(style)}", h("span.unseen", f"{item.status}: "), item.text, href=link),
        (h(f"small.{classes(look)}", f"{mark} {text}".strip()) for mark, text, look in checklist.remarks(item, parts)),
    )
