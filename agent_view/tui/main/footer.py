"""The footer: what the focused pane and the selected task can do now."""

from textual.screen import Screen

from agent_view.tui.main.bars import Bar, Hint
from agent_view.tui.main.layout import Panes
from agent_view.tui.support import keys
from agent_view.tui.support.session import Session
from agent_view.views.phrases import styled
from sessions.task import Task


class Footer(Bar):
    def __init__(self, session: Session, panes: Panes) -> None:
        super().__init__("footer")
        self._session, self._list, self._detail = session, panes.list, panes.detail
        self._pane_hints: list[Hint] = []
        self._typing = False

    def follow_focus(self, screen: Screen[None]) -> None:
        focused = screen.focused
        self._typing = focused is not None and focused.check_consume_key("x", "x")
        hints: dict[str, Hint] = {}
        for key, (node, binding, enabled, _) in screen.active_bindings.items():
            if binding.show and enabled and node not in (screen, self.app):
                hints.setdefault(
                    binding.action,
                    Hint(binding.key_display or keys.display(key), binding.description, f"app.simulate_key({key!r})"),
                )
        self._pane_hints = list(hints.values())
        self.update()

    def update(self) -> None:
        if self._typing:
            self.show([hint.drawn() for hint in self._pane_hints])
            return
        task, marked = self._list.selected, len(self._list.marks)
        commands = ["merge", "stop", "discard", "back"] if marked else keys.offered(task)
        commands[3:3] = ["undo"] if self._session.undo and not self._list.landing_several else []
        commands[2:2] = ["team"] if self._list.selected_lead and self._list.has_focus and not marked else []
        if self._list.landing_several:
            commands.insert(1, "call_off")
        elif not marked and sum(map(_lands_with_all, self._list.tasks.values())) > 1:
            commands.insert(min(3, len(commands)), "merge_ready")
        hints = [self._hint(name) for name in commands if name != self._detail.tab or self._list.has_focus]
        if self._list.has_focus:
            hints += [self._hint("next")] if self._list.next_in_need() else []
            hints += self._pane_hints if self._list.tasks else []
        else:
            hints = [self._hint("back"), *hints[1:2], *self._pane_hints, *hints[2:]]
        lead = [styled(f"{marked} marked", "bold $accent")] if marked else []
        self.show([*lead, *(hint.drawn() for hint in hints)], [self._hint("help").drawn()])

    def _hint(self, name: str) -> Hint:
        key = keys.key_for(name, self._session.remapped)
        return Hint(key, keys.label_for(name, self._list.selected), keys.COMMANDS[name].action)


def _lands_with_all(task: Task) -> bool:
    return task.ready and not (task.merging or task.parent or task.in_review)
