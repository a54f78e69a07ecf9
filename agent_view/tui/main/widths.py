"""How panes that stand side by side share the columns: whole titles first, then the task, then its Goal."""

from typing import NamedTuple

_AROUND_A_TITLE = 16  # the border, the margins, the glyph, the progress and the age
_LEAST_LIST, _USUAL_LIST = 42, 64
_LEAST_DETAIL, _USUAL_DETAIL = 56, 72
_LEAST_GOAL, _USUAL_GOAL = 28, 48
_GOAL_FROM = 136
_LONGEST_TITLE = 80


class Widths(NamedTuple):
    tasks: int
    goal: int  # 0 if it has to be a tab


def shared(columns: int, longest_title: int) -> Widths:
    usual = min(columns * 31 // 100, _USUAL_LIST)
    wanted = max(usual, min(longest_title, _LONGEST_TITLE) + _AROUND_A_TITLE)
    tasks = max(min(wanted, columns - _LEAST_DETAIL), _LEAST_LIST)
    if columns < max(_GOAL_FROM, tasks + _LEAST_DETAIL + _LEAST_GOAL):
        return Widths(tasks, 0)
    return Widths(tasks, max(min(columns * 22 // 100, _USUAL_GOAL, columns - tasks - _USUAL_DETAIL), _LEAST_GOAL))
