"""A merge of many tasks: what they come to, then what stands in the way, then a line for each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from textual.content import Content

from agent_view import labels
from agent_view.tui.support.text import spread
from agent_view.views import groups
from agent_view.views.phrases import diff_figures, joined, styled
from agent_view.views.wording import caution, lines, muted, quoted, some
from sessions.reports import MergePreview
from sessions.task import DiffStat, Task
from sessions.text import count, one_line

_MOST_TROUBLES = 4


class Prospect(NamedTuple):
    task: Task
    preview: MergePreview
    clashes: Sequence[tuple[Task, tuple[str, ...]]]  # its forecast conflicts with those that would land before it

    @property
    def trouble(self) -> str:
        if self.preview.obstacle:
            return one_line(self.preview.obstacle)
        if self.preview.conflicts:
            return f"Conflicts with {one_line(self.preview.into or '?')} in {some(self.preview.conflicts)}"
        return next((f"Will conflict with {quoted(other)} in {some(files)}" for other, files in self.clashes), "")


def prospects(tasks: Sequence[Task], previews: Mapping[str, MergePreview]) -> list[Prospect]:
    found: list[Prospect] = []
    earlier: dict[str, Task] = {}
    for task in tasks:
        clashes = [(earlier[clash.other], clash.files) for clash in task.conflicts if clash.other in earlier]
        found.append(Prospect(task, previews[task.id], clashes))
        earlier[task.id] = task
    return found


def as_forecast(task: Task, into: str | None) -> MergePreview:
    """What is known without asking."""
    into = into or task.target
    files = next((conflict.files for conflict in task.conflicts if conflict.other == into), ())
    return MergePreview(into=into, message="", conflicts=files, obstacle=task.obstacle, tree=task.tree)


def overview(every: Sequence[Prospect]) -> Content:
    targets = some(list(dict.fromkeys(one.preview.into or "?" for one in every)))
    route = Content.assemble((count(len(every), "task"), "bold"), muted(" → "), (targets, "$primary"))
    words = Counter(labels.state(one.task) for one in every)
    proof = [styled(f"{number} {word}", _tone(word, every)) for word, number in words.most_common()]
    diffs = [one.task.diff for one in every]
    total = DiffStat(sum(it.files for it in diffs), sum(it.added for it in diffs), sum(it.removed for it in diffs))
    return joined((route, *proof, diff_figures(total)))


def troubles(every: Sequence[Prospect], width: int) -> Content:
    """First, since a long list would hide them below the fold."""
    stuck = [(number, one) for number, one in enumerate(every, 1) if one.trouble]
    said = [muted(f"  {number}. ") + one.trouble for number, one in stuck[:_MOST_TROUBLES]]
    more = muted(f"  … and {len(stuck) - _MOST_TROUBLES} more") if len(stuck) > _MOST_TROUBLES else Content()
    resolvable = any(not one.preview.obstacle for _, one in stuck)
    weakened = sum(bool(one.task.changed_tests) for one in every)
    return lines(
        caution(f"{len(stuck)} of these cannot land yet") if stuck else Content(),
        *(line.truncate(width, ellipsis=True) for line in said),
        more,
        muted("  Press r: each one's agent resolves that in its turn, then it lands.") if resolvable else Content(),
        caution(f"{weakened} of these changed or deleted existing tests") if weakened else Content(),
    )


def table(every: Sequence[Prospect], width: int, unsent: Mapping[str, int]) -> Content:
    digits = len(str(len(every)))
    return lines(*(_row(f"{n:>{digits}} ", one, width, unsent.get(one.task.id, 0)) for n, one in enumerate(every, 1)))


def _row(number: str, prospect: Prospect, width: int, unsent: int) -> Content:
    task = prospect.task
    glyph, word, tone = labels.glyph(task), labels.state(task), groups.tone(task)
    if prospect.trouble:
        glyph, word, tone = "⚠", "blocked" if prospect.preview.obstacle else "conflict", "$warning"
    tests = styled("⚠ changed tests" if task.changed_tests else "", "$warning")
    comments = styled(f"⚠ {count(unsent, 'comment')}" if unsent else "", "$warning")
    left = Content.assemble(muted(number), (f"{glyph} ", tone), one_line(task.title))
    figures = diff_figures(task.diff)
    return spread(
        left,
        joined((comments, tests, styled(word, tone), figures.pad_left(max(10 - figures.cell_length, 0))), " "),
        width,
    )


def _tone(word: str, every: Sequence[Prospect]) -> str:
    return next(groups.tone(one.task) for one in every if labels.state(one.task) == word)
