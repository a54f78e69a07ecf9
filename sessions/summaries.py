"""What an agent said each time it finished, put together as one account of the whole task."""

import re

from sessions.events import Summarised
from sessions.task import Task
from sessions.text import one_line

_SUBJECT = re.compile(r"\ASubject:[ \t]*(\S.*)\n?")
_FILLER = re.compile(r"an?|and|also|are|as|by|for|i|in|is|it|its|now|of|on|so|that|the|this|to|was|which|with")
_LONG_ENOUGH = 10  # words. In fewer, one that differs may be the whole point.
_RESTATED = 0.7  # the share of its words that a longer summary has to repeat


def with_summary(task: Task, text: str) -> tuple[str, Summarised]:
    """The text less any `Subject:` line, and the task's account once it is added."""
    found = _SUBJECT.match(text := text.strip())
    subject, text = (one_line(found[1]), text[found.end() :].strip()) if found else (task.subject, text)
    earlier = _said(task)
    if not any(f" {_plain(text)} " in f" {_plain(each)} " for each in earlier) and text:
        earlier = (*(each for each in earlier if not _restates(text, each)), text)
    return text, Summarised(summaries=earlier, subject=subject, title=task.title)


def whole_summary(task: Task) -> str:
    """Oldest first. A paragraph that comes again is left out."""
    paragraphs: list[str] = []
    for summary in _said(task):
        paragraphs += [part for part in summary.split("\n\n") if part not in paragraphs]
    return "\n\n".join(paragraphs)


def _said(task: Task) -> tuple[str, ...]:
    """A task from an earlier release has only its last summary."""
    return task.summaries or ((task.summary,) if task.summary else ())


def _restates(later: str, earlier: str) -> bool:
    new, old = _words(later), _words(earlier)
    if old <= new:
        return True
    names = {word for word in old if not word.isalpha()}
    return len(new) > len(old) >= _LONG_ENOUGH and names <= new and len(old & new) >= _RESTATED * len(old)


def _words(text: str) -> set[str]:
    words = (word for word in _plain(text).split() if not _FILLER.fullmatch(word))
    return {re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", word) for word in words}


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+(?:[./]\w+)*", text.lower()))
