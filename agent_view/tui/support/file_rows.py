"""Changed files, one to a line."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual.content import Content

from agent_view.tui.support.text import spread
from agent_view.views.phrases import BLANK
from agent_view.views.wording import STATUS_TONES, figures, lines, muted, path, total
from sessions.reports import FileChange
from sessions.text import count

_MOST_FILES = 200
_FIGURES = 11  # columns


def file_row(change: FileChange, width: int, tags: Content = BLANK) -> Content:
    """Its status, its name and its figures. A long name loses its start, since the end says the most."""
    size = muted("binary") if change.binary else figures([change])
    if tags:  # in a column of their own
        size = tags + size.pad_left(max(_FIGURES - size.cell_length, 2))
    name = f"{path(change.old_path)} → {path(change.path)}" if change.old_path else path(change.path)
    room = max(width - size.cell_length - 3, 2)
    while cell_len(name) > room:
        name = "…" + name[max(len(name) - room + 1, 2) :]
    label = Content(name).stylize("$text-muted", 0, name.rfind("/") + 1)
    return spread(Content.assemble((f"{change.status[0].upper()} ", STATUS_TONES[change.status]), label), size, width)


def file_table(files: Sequence[FileChange], width: int) -> Content:
    rest = f"… and {count(len(files) - _MOST_FILES, 'more file')}" if len(files) > _MOST_FILES else ""
    summary = total(files) if len(files) > 1 else Content()
    return lines(summary, *(file_row(file, width) for file in files[:_MOST_FILES]), muted(rest))
