"""The one-line bars: the header with its totals, the tabs, and the footer."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip

from agent_view.tui.support.text import clickable, key_hint, spread
from agent_view.tui.widgets.canvas import Kept, finished
from agent_view.views.phrases import BLANK, MUTED, joined, styled
from sessions.hosts import Host
from sessions.reports import RepositoryInfo
from sessions.text import one_line


class Bar(Kept):
    """Parts at the left and at the right. Those that come last in each are dropped until the rest fit."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; padding: 0 1; }"

    def __init__(
        self, id: str, *, between: tuple[str, str] = ("  ", "  "), keep_left: int = 1, keep_right: int = 0
    ) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._between, self._keep_left, self._keep_right = between, keep_left, keep_right
        self._sides: tuple[Sequence[Content], Sequence[Content]] = ((), ())

    def show(self, left: Sequence[Content], right: Sequence[Content] = ()) -> None:
        before, self._sides = self._sides, (left, right)
        if _looks(*before) != _looks(left, right):
            self.refresh()

    def lines(self, crop: Region) -> list[Strip]:
        width = self.region.width
        line = self.render().pad_left(1).truncate(width, pad=True)
        return [finished(self, line.render_segments(self.visual_style), width).crop(crop.x, crop.right)]

    def render(self) -> Content:
        width = self.size.width
        left, right = ([part for part in side if part] for side in self._sides)
        while True:
            start, end = joined(left, self._between[0]), joined(right, self._between[1])
            if start.cell_length + end.cell_length + 2 <= width:
                break
            if len(left) > self._keep_left:
                left.pop()
            elif len(right) > self._keep_right:
                right.pop()
            else:
                break
        return spread(start, end, width)


def _looks(left: Sequence[Content], right: Sequence[Content]) -> object:
    return [(part.plain, part.spans) for part in (*left, BLANK, *right)]


class Hint(NamedTuple):
    key: str
    label: str
    action: str

    def drawn(self) -> Content:
        return _drawn(self)


@lru_cache(maxsize=256)
def _drawn(hint: Hint) -> Content:
    return clickable(key_hint(hint.key, hint.label), hint.action)


def place(repository: RepositoryInfo | None, host: Host | None, *, everywhere: bool) -> Content:
    there = styled(f" on {one_line(host.destination, 30)}", "$primary") if host else BLANK
    return _title(repository, everywhere=everywhere) + there


def held(branches: Collection[str], key: str) -> Content:
    if not branches:
        return BLANK
    return clickable(
        styled(f"{key} {one_line(', '.join(branches), 30)} not in step".strip(), "bold $warning"), "app.host"
    )


def _title(repository: RepositoryInfo | None, *, everywhere: bool) -> Content:
    name = styled("Agent View", "bold $primary")
    if everywhere:
        return name + styled("  all repositories", "bold")
    if repository is None:
        return name
    branch = one_line(repository.branch or "detached HEAD", 30)
    return Content.assemble(name, "  ", (one_line(PurePath(repository.root).name, 30), "bold"), (f" · {branch}", MUTED))


def offer_to_init(repository: RepositoryInfo | None, key: str) -> Content:
    """For as long as the repository has no `.agent-view.toml`."""
    return Hint(key, "Set up repository", "app.init").drawn() if repository and not repository.digest else styled("")


def unread(number: int, key: str) -> Content:
    return Hint(key, f"Report · {number} unread", "screen.report").drawn() if number else BLANK
