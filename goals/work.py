"""Tells which of a backlog's headings and list entries are pieces of work."""

import re

from goals.headings import meaning_of
from goals.nesting import Branch, Twig
from goals.outline import BOLD, BOLD_LABEL
from goals.remarks import gives_criteria, is_aside, is_command, is_field, lists_no_work, names_a_collection


def is_task(branch: Branch, parent: Branch, *, boxes: bool) -> bool:
    """Whether a heading is one piece of work, and not the name of several."""
    section = branch.section
    below = [child.section for child in branch.children if isinstance(child, Branch)]
    if section.quiet or not section.group or lists_no_work(section.name):
        return False
    if section.meaning == "task" or (section.meaning == "numbered" and is_command(section.name)):
        return True
    if section.meaning not in ("list", "topic") and any(gives_criteria(each.name) for each in below):
        return not any(c.boxed if isinstance(c, Twig) else c.section.meaning == "task" for c in branch.children)
    if section.meaning in ("other", "numbered", "command") and _is_written_up(branch, parent):
        return True
    return section.may_be_item and not holds_work(branch, boxes=boxes)


def _is_written_up(branch: Branch, parent: Branch) -> bool:
    """As a bug's report under "Bugs" is, or anything with fields such as "Priority:". Its bullets are its details."""
    section = branch.section
    has_parts = any(isinstance(child, Branch) and child.section.heading.level < BOLD for child in branch.children)
    if branch.marks or has_parts or section.heading.level >= BOLD or names_a_collection(section.name):
        return False
    own = [*branch.prose, *(child.words[0] for child in branch.children if isinstance(child, Twig))]
    collected = bool(parent.section.group) and names_a_collection(parent.section.name)  # a title heads any prose
    fields = list(filter(is_field, own))
    return (len(fields) > 1 and not all(map(is_aside, fields))) or (collected and section.has_notes)


def may_be_meant(branch: Branch) -> bool:
    """Whether a heading with nothing listed under it could be an item, so that the user must hear of it."""
    section, meaning = branch.section, meaning_of(branch.section.name)
    if branch.children or not section.group or section.meaning in ("informs", "files") or lists_no_work(section.name):
        return False
    if meaning == "forbids":  # as "- Later: dark mode", and not "## Later"
        return bool(re.search("[:(]", section.name))
    named = meaning in ("other", "numbered", "command", "phase", "task") and not names_a_collection(section.name)
    return named and section.heading.level < BOLD and section.has_notes


def holds_work(branch: Branch, *, boxes: bool) -> bool:
    return any(
        is_listed(child, branch, boxes=boxes)
        if isinstance(child, Twig)
        else is_task(child, branch, boxes=boxes) or holds_work(child, boxes=boxes)
        for child in branch.children
    )


def is_listed(twig: Twig, branch: Branch, *, boxes: bool) -> bool:
    """Whether it is an item, and not a bullet of the prose."""
    section = branch.section
    if twig.boxed:
        return True
    if section.quiet:
        return False
    if boxes:
        lists_work = section.meaning == "list" or names_a_collection(section.name)
        return twig.beside_boxes or (lists_work and not twig.after_prose)
    return not (section.task and (twig.after_prose or section.heading.level >= BOLD_LABEL))
