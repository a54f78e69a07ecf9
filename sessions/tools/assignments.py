"""A part as a lead describes it, and the rules that a split must keep."""

import graphlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field, StringConstraints

from goals.goal import MAX_ITEMS
from sessions.text import count, listing, one_line
from sessions.tools.arguments import Arguments, Several

MAX_PARTS = 100  # of one lead, with those that have landed or were replaced
MAX_PROMPT = 100_000  # characters
LEAD, EVERYONE = "lead", "all"

_NAME = re.compile(r"\w([\w ./-]{0,38}\w)?")
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_PROMPT)]


class SplitError(ValueError):
    """The message is for the lead."""


class Assignment(Arguments):
    name: Text
    prompt: Text = Field(description="Its first line is its title, in a few words")
    after: Several[Text] = Field(default=[], description="Parts that must land before it starts")
    items: Several[Text] = Field(default=[], max_length=MAX_ITEMS, description="Its checklist")
    check: str = Field(default="", max_length=MAX_PROMPT, description="In place of yours, if yours cannot pass yet")
    item: int | None = Field(default=None, description="The item of your checklist that it does; by default a new one")


def require_names(assignments: Sequence[Assignment]) -> None:
    names = [each.name for each in assignments]
    for name in names:
        if not _NAME.fullmatch(name) or name.lower() in (LEAD, EVERYONE):
            raise SplitError(
                f"'{one_line(name, 50)}' cannot name a part. Use at most 40 letters, digits and hyphens, and neither "
                f"'{LEAD}' nor '{EVERYONE}'."
            )
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise SplitError(f"More than one part is named {listing(twice)}. Give each its own name.")


def require_order(after: Mapping[str, Sequence[str]]) -> None:
    """`after` has every part of the team."""
    if unknown := sorted({one_line(name, 50) for names in after.values() for name in names if name not in after}):
        raise SplitError(f"`after` names {listing(unknown)}, but the parts are: {listing(list(after), MAX_PARTS)}.")
    try:
        graphlib.TopologicalSorter(after).prepare()
    except graphlib.CycleError as error:
        circle = " waits for ".join(reversed(error.args[1]))
        raise SplitError(f"The dependencies go in a circle: {circle}. Take one out.") from None


def as_plan(assignments: Sequence[Assignment]) -> str:
    """In Markdown, with all that the parts will be told."""
    sections = []
    for each in assignments:
        facts = [f"Starts after: {', '.join(each.after)}"] if each.after else []
        facts += [f"Check: {each.check}"] if each.check.strip() else []
        steps = "\n".join(f"- {text}" for text in each.items)
        sections += [f"### {each.name}", each.prompt, steps, *facts]
    return "\n\n".join([f"## A split into {count(len(assignments), 'part')}", *filter(None, sections)])
