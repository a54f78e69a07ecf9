"""What a random user does next. Each action reaches the dashboard as a terminal's events would."""

from textual import events
from textual.keys import _character_to_key, key_to_character

from agent_view.tui.support.keys import COMMANDS
from tests.storms.random_keys.stage import ODD

_KEYS = [
    *map(_character_to_key, "abcdefghijklmnoprstuvwxyzABCGHJKMOPRSTUXY0123456789 !$*+-./:<=>?@[]{}é漢"),
    *("up", "down", "left", "right", "home", "end", "pageup", "pagedown", "tab", "shift+tab", "backspace", "delete"),
    *("shift+up", "shift+down", "shift+left", "shift+enter", "f1", "f6", "f7", "alt+x"),
    *(f"ctrl+{letter}" for letter in "acdegjkloprtuvwxyz"),
]
_COMMON_KEYS = ["enter"] * 5 + ["escape"] * 4 + ["y", "y", "j", "j", "k", "down", "tab", "1", "2", "3", "full_stop"]
_WORDS = ["a", "cart", "true", "false", "scripted", "main", "0", "2", "-1", "1e999", "nan", "@", "@@", "#1", "[/]", "("]
_PLACES = ["out", "../out", "~/out", "/", "/nowhere/out", "~nobody-here/", "README.md", "shop"]
_PASTES = [ODD, "", " \n", "\0", "- [ ] one\n  - two\n- [ ] [/x]\n", "a\r\nb\r", "x" * 5000, "line\n" * 300, *_PLACES]
_SIZES = [(80, 24), (140, 40), (100, 30), (220, 60), (60, 15), (40, 12), (20, 5), (3, 50), (150, 2), (1, 1)]
_WAYS_IN = [  # to places that single keys would seldom reach
    "n ctrl+o",
    "n a ctrl+o tab tab tab tab",
    "n minus space a ctrl+j minus space b ctrl+l",
    "c ctrl+o",
    "d j j j",
    "d right_curly_bracket j enter a enter",
    "d v slash a enter",
    "a slash a enter",
    "g plus a enter",
    "g j",
    "t j",
    "C enter",
    "space space m",
    "equals_sign",
    "A y",
    "m y",
    "x y",
    "t j enter y",
]
_WEIGHTS = {
    "bound_key": 30,
    "common_key": 26,
    "any_key": 10,
    "command": 6,
    "way_in": 5,
    "text": 6,
    "paste": 4,
    "click": 6,
    "drag": 1,
    "scroll": 2,
    "resize": 3,
    "look_away": 1,
}


class Hands:
    def __init__(self, random):
        self._random = random
        self._commands = []  # dealt like cards, so that each has its turn
        self.app = None

    def act(self):
        """Returns what it did."""
        (kind,) = self._random.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
        return f"{kind} {getattr(self, kind)()!r:.80}"

    def press(self, *keys):
        for key in keys:
            self.app.post_message(events.Key(key, key_to_character(key)))
        return keys

    def bound_key(self):
        """One that means something here, and as often as not one of the focused pane's own."""
        screen = self.app.screen
        bound = {key: it.node for key, it in screen.active_bindings.items() if not key.startswith("no-key")}
        own = [key for key, node in bound.items() if node not in (screen, self.app)]
        keys = own if own and self._random.random() < 0.5 else [key for key in bound if key != "ctrl+q"]
        return self.press(self._random.choice(sorted(keys) or ["escape"]))

    def common_key(self):
        return self.press(*[self._random.choice(_COMMON_KEYS)] * self._random.choice([1, 1, 1, 1, 2, 3]))

    def any_key(self):
        return self.press(self._random.choice(_KEYS))

    def command(self):
        self._commands = self._commands or self._random.sample(list(COMMANDS.values()), len(COMMANDS))
        label = self._commands.pop().label
        self._close_dialogs()
        self.press("ctrl+p")
        self.app.post_message(events.Paste(label))
        self.press("enter")
        return label

    def way_in(self):
        steps, keys = self._random.randrange(8), self._random.choice(_WAYS_IN)
        start, step = self._random.choice([("home", "down"), ("end", "up"), ("pagedown", "up")])
        self._close_dialogs()
        self.press("escape", "escape", start, *[step] * steps, *keys.split())
        return start, steps, keys

    def text(self):
        text = self._random.choice(_WORDS + _PLACES)
        self.press(*map(_character_to_key, text), *["enter"] * self._random.randrange(2))
        return text

    def paste(self):
        self.app.post_message(events.Paste(text := self._random.choice(_PASTES)))
        return text

    def click(self):
        place, button = self._place(), self._random.choice([1, 1, 1, 2, 3])
        for kind in [events.MouseMove, *[events.MouseDown, events.MouseUp] * self._random.choice([1, 1, 2, 3])]:
            self._mouse(kind, place, 0 if kind is events.MouseMove else button)
        return place

    def drag(self):
        start, end = self._place(), self._place()
        for kind, place in ((events.MouseDown, start), (events.MouseMove, end), (events.MouseUp, end)):
            self._mouse(kind, place, 1)
        return start, end

    def scroll(self):
        place, kind = self._place(), self._random.choice([events.MouseScrollUp, events.MouseScrollDown])
        for _ in range(self._random.randint(1, 8)):
            self._mouse(kind, place, 0)
        return kind.__name__, place

    def resize(self, size=None):
        anything = self._random.randint(1, 160), self._random.randint(1, 50)
        size = size or self._random.choice([*_SIZES, *_SIZES[:3], anything, anything])
        self.app._driver._size = size
        self.app.post_message(events.Resize.from_dimensions(size, None))
        return size

    def look_away(self):
        for event in (events.AppBlur(), events.AppFocus()):
            self.app.post_message(event)

    def _close_dialogs(self):
        self.press(*["escape"] * (len(self.app.screen_stack) - 1))

    def _place(self):
        """Often on the footer, where each hint is a button."""
        width, height = self.app.size
        return self._random.randrange(width), self._random.choice(
            [height - 1, *self._random.choices(range(height), k=4)]
        )

    def _mouse(self, kind, place, button):
        self.app.post_message(kind(None, *place, 0, 0, button, False, False, False, *place))
