"""A field for any number of tasks. Choosing one from its list adds it, and choosing it again takes it out."""

from collections.abc import Sequence

from textual.content import Content
from textual.widgets import Select

from agent_view.views.phrases import MUTED, styled
from sessions.task import Task
from sessions.text import one_line

_CLEAR = "-"


class TaskPicker(Select[str]):
    """Its value is the chosen ids, with spaces between. The first line of its list stands for them."""

    DEFAULT_CSS = "TaskPicker #label, TaskPicker SelectOverlay { text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, tasks: Sequence[Task], chosen: str, default: str, *, name: str) -> None:
        self._titles, self._default = {task.id: one_line(task.title, 40) for task in tasks}, default
        self._chosen = chosen.split()
        super().__init__(self._lines(), name=name, allow_blank=False, compact=True)

    def _lines(self) -> list[tuple[Content, str]]:
        names = ", ".join(self._titles.get(each, each) for each in self._chosen)
        number = f"{len(self._chosen)}: " if self._chosen[1:] else ""
        summary = styled(one_line(number + names)) if names else styled(self._default, MUTED)
        return [
            (summary, " ".join(self._chosen)),
            *(
                (styled(f"{'✓' if key in self._chosen else ' '} {title}"), f"±{key}")
                for key, title in self._titles.items()
            ),
            *([(styled(self._default, MUTED), _CLEAR)] if names else []),
        ]

    def on_select_changed(self, event: Select.Changed) -> None:
        picked = str(event.value)
        if picked.startswith(("±", _CLEAR)):
            event.stop()
            others = [each for each in self._chosen if each != picked[1:]]
            self._chosen = [] if picked == _CLEAR else [*others, picked[1:]] if others == self._chosen else others
            self.set_options(self._lines())
