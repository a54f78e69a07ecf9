"""Every command by its name. Until something is typed, it lists what can be done now, the most useful first."""

from collections.abc import Mapping, Sequence

from textual.content import Content

from agent_view.tui.main.actions import TAKE_SEVERAL
from agent_view.tui.support import keys
from agent_view.tui.support.text import KEY
from agent_view.tui.widgets.dialog import DialogHint, Pick
from agent_view.views.phrases import MUTED
from sessions.task import Task

_NOT_LISTED = ("command_palette", "back")


class Palette(Pick):
    """Answers with a command's name. One that cannot act is still found, so that it can say why."""

    DEFAULT_CSS = "Palette #frame OptionList { height: 14; }"  # so that it stays put while the list narrows
    PLACEHOLDER = "Search for commands, by name or by what they do"

    def __init__(self, task: Task | None, marked: Sequence[Task], remapped: Mapping[str, str]) -> None:
        leading = [*(TAKE_SEVERAL if marked else ()), *keys.offered(task)]
        names = [name for name in dict.fromkeys([*leading, *keys.COMMANDS]) if name not in _NOT_LISTED]
        names.sort(key=lambda name: name not in leading and not keys.COMMANDS[name].on_task)
        super().__init__(f"Commands · {task.title}" if task else "Commands", names)
        self._selected, self._marked, self._remapped = task, marked, remapped

    def hints(self) -> Sequence[DialogHint]:
        return [("enter", "Run"), ("escape", "Cancel"), ("down", "Move")]

    def matching(self, typed: str) -> list[str]:
        if not typed:
            return [name for name in self.choices if self._can_act(name)]
        distances = {name: self._distance(name, typed.casefold()) for name in self.choices}
        found = {name: distance for name, distance in distances.items() if distance is not None}
        return sorted(found, key=lambda name: (found[name], not self._can_act(name)))

    def row(self, choice: str) -> Content:
        return Content.assemble(
            (f"{keys.key_for(choice, self._remapped):<3}", KEY),
            (f" {self._label(choice):<19}", "" if self._can_act(choice) else MUTED),
            (keys.COMMANDS[choice].help, MUTED),
        )

    def _takes_marked(self, name: str) -> bool:
        return bool(self._marked) and name in TAKE_SEVERAL

    def _label(self, name: str) -> str:
        if self._takes_marked(name):
            return f"{keys.COMMANDS[name].label} {len(self._marked)} marked"
        return keys.label_for(name, self._selected)

    def _can_act(self, name: str) -> bool:
        tasks = self._marked if self._takes_marked(name) else [self._selected]
        return not keys.COMMANDS[name].on_task or any(task and not keys.obstacle_to(name, task) for task in tasks)

    def _distance(self, name: str, typed: str) -> int | None:
        """How far the command is from what was typed, if it matches at all."""
        command = keys.COMMANDS[name]
        labels = (command.label.casefold(), self._label(name).casefold())
        words = " ".join((*labels, name, command.help.casefold()))
        matches = (
            typed in labels,
            any(label.startswith(typed) for label in labels),
            any(typed in label for label in labels),
            all(word in words for word in typed.split()),
        )
        return matches.index(True) if any(matches) else None
