"""Finds the tasks that a text names as `@@ID`, among all else that people write with `@@`."""

import re
from collections.abc import Iterator

from goals import Goal
from sessions.errors import AgentViewError
from sessions.supervisor.core.naming import ID_PATTERN
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Attachment, Task
from sessions.text import one_line

MAX_MENTIONS = 10  # in one text
_RECENT = 30  # tasks. Among more, an ordinary word would too often be close to some id.
_QUOTED_CODE = re.compile(
    r"^[ \t>]*+(`{3,}+(?=[^`\n]*$)|~{3,}+).*?(?:^[ \t>]*+\1|\Z)|(?<!`)(`{1,3})(?!`)[^\n]{1,1000}?\2",
    re.MULTILINE | re.DOTALL,
)
_MARKED = re.compile(r"(?<![\w@$\\#])@@(\w++)([\w./-]*+)", re.ASCII)
_USED_AS_A_VARIABLE = re.compile(r"\.\w|[@(\[]|[ \t]*(?:[-+*/|&!<>]{0,2}=|<<)")
_UNLIKE_A_WORD = re.compile(r"\d.|^(?=.*[\djqxz])[^aeuy]+$")  # `@@args`, `@@http` and `@@utf8` have an id's form too


def attachments_for(tasks: TaskRegistry, text: Goal | str, within: str | None = None) -> tuple[Attachment, ...]:
    """One for each task that the text mentions. Give them to a task, and its agent is told of those tasks' outcomes.

    For a text that a model wrote, `within` is the git directory whose tasks it may name.
    """
    if isinstance(text, Goal):
        text = "\n".join([text.objective, *(item.text for item in text.items), text.notes])
    found: dict[str, Task] = {}
    for name in _Names(tasks).meant_in(text) if "@@" in text else ():
        task = tasks.find(name)
        if within not in (None, task.git_dir):
            raise AgentViewError(f"@@{name} is a task of another repository. Leave it out.")
        found[task.id] = task
        if len(found) > MAX_MENTIONS:
            raise AgentViewError(f"At most {MAX_MENTIONS} tasks can be mentioned at once. Send the rest later.")
    return tuple(Attachment(name=f"@@{each}", file=f"task-{each}.txt", task=each) for each in found)


class _Names:
    def __init__(self, tasks: TaskRegistry) -> None:
        branches = tasks.store.branches()
        ids = list(branches)
        self._whole = {*ids, *branches.values()}
        self._prefixes = {each[:3] for each in ids} | {each[:2] for each in ids[-_RECENT:]}
        self._slips = {slip: each for each in ids[-_RECENT:] for slip in _slips(each)}

    def meant_in(self, text: str) -> list[str]:
        text = _QUOTED_CODE.sub(" ", text)
        return list(dict.fromkeys(filter(None, map(self._meant, _MARKED.finditer(text)))))

    def _meant(self, marked: re.Match[str]) -> str | None:
        word, branch = marked[1], (marked[1] + marked[2]).rstrip("./-")
        if whole := next((name for name in (branch, word) if name in self._whole), None):
            return whole
        if _USED_AS_A_VARIABLE.match(marked.string, marked.end(1)):
            return None
        if word in self._prefixes:
            return word
        near = self._near(word.lower())
        if near or branch.startswith("agent/") or (ID_PATTERN.fullmatch(word) and _UNLIKE_A_WORD.search(word)):
            advice = f"Did you mean @@{near}?" if near else "See `agent-view list --all --everywhere`."
            raise AgentViewError(f"@@{one_line(branch)} names no task. {advice} If it is code, put it in backticks.")
        return None

    def _near(self, word: str) -> str | None:
        """The recent id that one wrong, extra or swapped character would turn into this word."""
        if len(word) not in (4, 5):
            return None
        masked = (f"{word[:at]}?{word[at + 1 :]}" for at in range(len(word)))
        return next(filter(None, map(self._slips.get, (word, *masked))), None)


def _slips(task_id: str) -> Iterator[str]:
    """With `?` for any character."""
    for at in range(len(task_id) + 1):
        head, tail = task_id[:at], task_id[at:]
        yield from (f"{head}?{tail}", f"{head}?{tail[1:]}", f"{head}{tail[:2][::-1]}{tail[2:]}")
