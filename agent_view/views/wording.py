"""Styled phrases about a task's work, shared by the review panes and the dialogs. Outside text stays text."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from agent_view import pulls
from agent_view.views.phrases import diff_figures, joined
from sessions.reports import FileChange
from sessions.task import DiffStat, Task
from sessions.text import count, one_line, printable, spelled_out

STATUS_TONES = {"added": "$success", "modified": "$warning", "deleted": "$error", "renamed": "$secondary"}
_TONES = {"good": "$success", "bad": "$error", "warn": "$warning", "plain": "$text-muted"}
_MOST_NAMES = 12


def muted(text: str) -> Content:
    return Content.styled(printable(text), "$text-muted")


def heading(text: str) -> Content:
    return Content.styled(one_line(text), "bold")


def problem(text: str) -> Content:
    return Content.styled(f"✗ {printable(text)}", "$error")


def caution(text: str) -> Content:
    return Content.assemble(("⚠ ", "$warning"), printable(text))


def lines(*parts: Content) -> Content:
    """The parts that have any text, one under another."""
    return Content("\n").join(filter(None, parts))


def paragraphs(*parts: Content) -> Content:
    return Content("\n\n").join(filter(None, parts))


def path(name: str) -> str:
    """A file's name on one line, with nothing in it hidden."""
    return spelled_out(name).replace("\n", "␊").replace("\t", "␉")


def quoted(task: Task) -> str:
    return f"“{one_line(task.title, 40)}”"


def some(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(path, names[:_MOST_NAMES])) + rest


def total(files: Sequence[FileChange]) -> Content:
    return Content.assemble(count(len(files), "file"), "  ", figures(files))


def figures(files: Sequence[FileChange]) -> Content:
    return diff_figures(DiffStat(len(files), sum(file.added for file in files), sum(file.removed for file in files)))


def verdict(task: Task) -> Content:
    """Whether the work is proven, verified or only claimed."""
    check = Content.styled(one_line(task.check or ""), "$accent")
    if task.doubt:
        return Content.assemble(("○ Untested", "bold $warning"), "  ", muted(task.doubt))
    if task.check_failed:
        return Content.assemble(("✗ Failed", "bold $error"), "  ", check, muted(" fails on these files"))
    if task.proven:
        why = muted(" passed on these files, and fails with the task's tests alone")
        return Content.assemble(("✓ Proven", "bold $success"), "  ", check, why)
    if task.verified:
        return Content.assemble(("✓ Verified", "bold $success"), "  ", check, muted(" passed on these files"))
    word = "○ Claimed" if task.state in ("done", "merged") else "○ Not verified"
    why = check + muted(" has not passed on these files") if task.check else muted("the task has no check to prove it")
    return Content.assemble((word, "bold $warning"), "  ", why)


def pull_facts(task: Task) -> Content:
    """Beside checks and a review, "open" goes without saying, and a narrow row needs the room."""
    facts = pulls.facts(task)
    words = (fact.brief.removesuffix(" open") if facts[2:] else fact.brief for fact in facts)
    return joined(Content.styled(word, _TONES[fact.tone]) for word, fact in zip(words, facts, strict=True))


def loose_ends(task: Task) -> Iterator[Content]:
    """What a reviewer should know before trusting the work."""
    for item in task.goal.items:
        if item.status == "skipped":
            yield caution(f"Skipped: {item.text}") + muted(f"\n  {item.reason}")
    if unfinished := task.goal.open_items:
        yield caution(f"{count(len(unfinished), 'item')} still open: ") + muted(some([i.text for i in unfinished]))
    if task.left_out:
        yield caution(f"Would not land, as git does not take it: {some(task.left_out)}")
    for finding in (finding for finding in task.review or () if finding.blocking):
        yield caution(f"The reviewer objects: {finding.place} {one_line(finding.text)}")
    if task.reviewer and task.review is None:
        yield caution("These files have not been reviewed.")
    if (pull := task.pull_request) and task.failed_on_github:
        yield caution(f"A check failed in pull request #{pull.number}.")
    if task.held:
        yield caution(f"It did not land by itself. {task.held}")
    if task.changed_tests:
        yield caution(f"Changed or deleted existing tests: {some(task.changed_tests)}")
