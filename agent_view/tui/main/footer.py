"""The footer: what the focused pane and the selected task can do now."""

from textual.screen import Screen

from agent_view.tui.main.bars import Bar, Hint
from agent_view.tui.main.layout import Panes
from agent_view.tui.support import keys
from agent_view.tui.support.session import Session
from agent_view.views import resting
from agent_view.views.phrases import styled

_MOST_HINTS = 6  # the palette and the help have the rest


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
        marked = len(self._list.marked)
        lead = [styled(f"{marked} marked", "bold $accent")] if marked else []
        hints = [hint.drawn() for hint in self._most_useful() if hint.key][:_MOST_HINTS]
        always = [self._hint("command_palette"), self._hint("help")]
        self.show([*lead, *hints], [hint.drawn() for hint in always if hint.key])

    def _most_useful(self) -> list[Hint]:
        if self._list.marked:
            commands = ["merge", "stop", "discard", "back"]
        else:
            commands = self._for_the_task()
            commands[2:2] = self._for_the_list()
        if self._list.has_focus:
            new = [] if self._list.marked else [self._hint("new")]
            return [*new, *self._unfold(), *map(self._hint, commands)]
        hints = [self._hint(name) for name in commands if name not in (self._detail.tab, "goal")]
        return [self._hint("back"), *hints[:1], *self._pane_hints, *hints[1:]]

    def _for_the_task(self) -> list[str]:
        """Less what its card has numbered: "Deny" would mislead without "Allow" beside it."""
        task = self._list.selected
        numbered = {choice.command for choice in resting.choices(task) if choice.key} if task else set()
        return [name for name in keys.offered(task) if name not in numbered]

    def _for_the_list(self) -> list[str]:
        several = self._list.landing_several
        wanted = {
            "undo": self._session.undo and not several,
            "merge_ready": not several and len(self._list.census.landable) > 1,
            "next": self._list.has_focus and self._list.another_is_in_need,
        }
        return [name for name, is_wanted in wanted.items() if is_wanted]

    def _unfold(self) -> list[Hint]:
        task = self._list.selected
        if not (task and task.team) or self._list.is_unfolded(task) or self._list.filter or self._list.marked:
            return []
        return [Hint(keys.pane_key("inward", self._list.BINDINGS, self._session.remapped), "Parts", "screen.team")]

    def _hint(self, name: str) -> Hint:
        key = keys.key_for(name, self._session.remapped)
        return Hint(key, keys.label_for(name, self._list.selected), keys.COMMANDS[name].action)
