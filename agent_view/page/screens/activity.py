"""A task's transcript. A step is one line, and its body is fetched when it is opened."""

from collections import defaultdict
from collections.abc import Iterator

from agent_view import teams
from agent_view.page.nodes import Child, Node, classes, h
from agent_view.page.screens import card
from agent_view.page.screens.controls import glyph, lazy, opener, part
from agent_view.page.screens.markdown import MOST_SHOWN, prose
from agent_view.views.log.entries import Entry, hunks
from agent_view.views.log.outcomes import OUTCOMES, outcome
from agent_view.views.log.transcript import Transcript
from sessions.task import Task
from sessions.text import as_displayed, head_and_tail, one_line

_EARLIER = 300  # events, at each press
_LIVE_LINES = 8
_SIGNS = {"+": "added", "-": "removed", "@": "muted"}


def entries(task: Task, transcript: Transcript, tasks: teams.Tasks, last: int) -> Iterator[Child]:
    if transcript.has_earlier:
        wanted = str(len(transcript.events) + _EARLIER)
        yield h("button.earlier", "Show earlier activity", key="earlier", type="button", data_events=wanted)
    under = defaultdict(list)
    for entry in transcript.entries(task):
        under[entry.heading or entry.parent].append(entry)

    def shown(entry: Entry) -> Node:
        if entry.kind != "step" and not entry.parent:
            return _words(entry)
        return _step(task, entry, [shown(each) for each in under.get(entry.key, ())])

    yield map(shown, under[None][-last:])
    yield card.ending(task, tasks)


def step_body(task_id: str, entry: Entry) -> Child:
    subject = h("pre.subject", _fit(entry.text)) if entry.text not in entry.body else None
    if entry.syntax == "markdown":
        return [subject, prose(entry.body)]
    if entry.syntax == "diff":
        lines = _fit(hunks(entry.body)).rstrip("\n").split("\n")
        return [subject, h("pre", (h(f"div.{_SIGNS.get(line[:1], '')}", line or " ") for line in lines))]
    return [subject, output(task_id, entry.body, entry.output)]


def output(task_id: str, text: str, whole: str | None) -> Child:
    more = opener("Whole output", part("output", task=task_id, name=whole), "small") if whole else None
    return [text and h("pre", as_displayed(_fit(text)).strip("\n")), more]


def _words(entry: Entry) -> Node:
    """What somebody said, or a note."""
    waits = h("em.warning", "waiting for the next step") if entry.outcome == "open" else None
    if entry.kind == "reply":
        content: Child = prose(entry.text)
    elif entry.kind == "note":
        sign, tone = OUTCOMES.get(entry.outcome, ("·", "$text-muted"))
        first, _, rest = _fit(entry.text).strip().partition("\n")
        content = h(f"p.{classes(tone)}", glyph(sign), h("span", first))
        if rest:  # only trouble is worth its details unasked
            content = [content, h("details", h("summary", "Details"), h("pre", rest), open=bool(entry.outcome))]
    else:
        sender = h("b.secondary", one_line(entry.label)) if entry.kind == "letter" else h("span.unseen", "You:")
        content = [sender, h("p", _fit(entry.text.strip()), dir="auto"), waits]
    return h(f"div.entry.{entry.kind}.{'faint' * entry.faint}", content, key=entry.key)


def _step(task: Task, entry: Entry, inner: list[Node]) -> Node:
    live = entry.outcome == "open"
    line = h(
        "summary",
        h("span.label", one_line(entry.label, 24)),
        h("span.text", one_line(entry.text.lstrip("# "))),
        h("span.outcome", f"×{len(entry.repeats):,} " if entry.repeats else "", outcome(entry)),
    )
    if inner:
        body: Child = inner
    elif live or not entry.seq:
        body = step_body(task.id, entry)
    else:  # the outcome is in the address, so that a body is fetched again when its call has ended
        body = lazy(part("step", task=task.id, at=entry.seq, name=entry.key, outcome=entry.outcome))
    tail = "\n".join(as_displayed(entry.body).rstrip().split("\n")[-_LIVE_LINES:]) if live else ""
    step = h("details", line, h("div.inside", body, key="inside"), key="step")
    return h(f"div.entry.step.{'faint' * entry.faint}", step, tail and h("pre.tail", tail), key=entry.key)


def _fit(text: str) -> str:
    return head_and_tail(text, MOST_SHOWN)
