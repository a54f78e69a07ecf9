"""What a finished task really is, and what to do about it. Screens, commands and notifications say the same."""

from collections.abc import Iterator
from typing import NamedTuple

from sessions.task import Task
from sessions.text import count, listing, one_line


class Verdict(NamedTuple):
    word: str
    gist: str  # a few words, for a row
    why: str  # in full
    command: str  # the next step, as the command line takes it, less the program's name
    action: str  # the same, as a command of the dashboard
    blocks: bool = False  # it cannot land as it is, or not whole


def verdict(task: Task) -> Verdict:
    """The gravest of what is known against it."""
    ready = Verdict("verified", "", f"{task.check} passed on these files.", f"merge {task.id}", "merge")
    if task.proven:
        ready = ready._replace(word="proven", why=f"{ready.why} Its tests fail without the rest of its change.")
    return next(reservations(task), ready)


def reservations(task: Task) -> Iterator[Verdict]:
    yield from _on_github(task)
    yield from (found._replace(blocks=True) for found in _obstacles(task))
    yield from _findings(task)
    yield from _gaps(task)
    yield from _waits(task)


def _on_github(task: Task) -> Iterator[Verdict]:
    if not (pull := task.pull_request):
        return
    failed = task.failed_on_github
    if pull.attention and not (failed or task.closed):
        yield Verdict("held", pull.attention.partition(". ")[0], pull.attention, f"publish {task.id}", "publish", True)
    elif failed:
        why = pull.attention or f"A check failed in pull request #{pull.number}."
        step = (f"continue {task.id} ADVICE", "reply") if pull.follow else (f"publish {task.id} --follow", "publish")
        yield Verdict("CI failed", f"in #{pull.number}", why, *step, blocks=bool(pull.attention) or not pull.follow)


def _obstacles(task: Task) -> Iterator[Verdict]:
    merge, resolve, tell = f"merge {task.id}", f"merge {task.id} --resolve", f"continue {task.id} ADVICE"
    conflict = next((conflict for conflict in task.conflicts if conflict.other == task.target), None)
    if task.refusal:
        resolvable = conflict or task.resolvable
        step = (resolve, "resolve") if resolvable else (merge, "merge")
        yield Verdict("refused", one_line(task.refusal).partition(". ")[0], task.refusal, *step)
    elif conflict:
        files = listing(conflict.files)
        yield Verdict(
            "conflict", f"with {task.target}", f"It conflicts with {task.target} in {files}.", resolve, "resolve"
        )
    if names := [part.name for part in task.open_parts]:
        why = f"It has parts that have not landed: {listing(names)}. Continue it, or discard them."
        yield Verdict("parts open", listing(names, 2), why, f"continue {task.id}", "reply")
    if task.left_out:
        why = (
            f"No commit holds {listing(task.left_out)}: git ignores it, or it is a repository of its own. "
            "A merge would leave it behind."
        )
        yield Verdict("left out", f"git does not take {listing(task.left_out, 2)}", why, tell, "reply")
    if task.obstacle and task.obstacle != task.refusal:
        yield Verdict("blocked", one_line(task.obstacle).partition(". ")[0], task.obstacle, tell, "reply")
    if task.nothing_to_land:
        gist = f"{task.target} has all of it" if task.diff.files else "it changed no files"
        yield Verdict("nothing to land", gist, f"There is nothing to land: {gist}.", f"discard {task.id}", "discard")
    if task.check_failed and not task.refusal:
        yield Verdict(
            "check failed", one_line(task.check or ""), f"{task.check} fails on these files.", resolve, "resolve"
        )
    if task.target_missing:
        gist = f"{task.target} is gone" if task.target else "it began on a detached HEAD"
        yield Verdict("no target", gist, f"It has no branch to land on: {gist}.", f"{merge} --into BRANCH", "merge")


def _findings(task: Task) -> Iterator[Verdict]:
    if blocking := [finding for finding in task.review or () if finding.blocking]:
        first = f"{blocking[0].place} {one_line(blocking[0].text)}".strip()
        why = f"The reviewer has {count(len(blocking), 'blocking finding')}: {first}"
        yield Verdict(
            "review blocks", one_line(blocking[0].text), why, f"continue {task.id} ADVICE", "reply", blocks=True
        )


def _waits(task: Task) -> Iterator[Verdict]:
    if task.reviewer and task.review is None and task.diff.files:
        gist = "the review failed" if task.review_error else "no review of these files"
        why = f"The review was not completed. {task.review_error}" if task.review_error else f"There is {gist}."
        yield Verdict("not reviewed", gist, why, f"review {task.id}", "review")
    if task.held:
        gist = one_line(task.held).partition(". ")[0].removeprefix("It ").rstrip(".")
        yield Verdict("held", gist, f"It did not land by itself. {task.held}", f"diff {task.id}", "diff")


def _gaps(task: Task) -> Iterator[Verdict]:
    check, read = f"check {task.id}", f"diff {task.id}"
    if skipped := [item for item in task.goal.items if item.status == "skipped"]:
        why = "\n".join(f"Skipped: {one_line(item.text)} ({one_line(item.reason or '')})" for item in skipped)
        yield Verdict("partly done", f"skipped {count(len(skipped), 'item')}", why, f"show {task.id}", "goal")
    if task.failed_at_merge and not task.refusal:
        why = "Its last merge failed the check, the set-up or a hook. Only a merge can tell whether it would now pass."
        yield Verdict("was refused", "its last merge failed", why, f"merge {task.id}", "merge")
    if task.doubt:
        yield Verdict("untested", "the check misses its changes", task.doubt, read, "diff")
    elif not task.check:
        why = "The task has no check, so nothing has proved it."
        yield Verdict("claimed", "no check", why, f"{check} COMMAND", "change_check")
    elif not task.verified and not task.check_failed:
        yield Verdict("claimed", "not checked", f"{task.check} has yet to pass on these files.", check, "check")
