"""How each entry of the transcript looks."""

from textual.content import Content

from agent_view.tui.support.text import first_lines, led, shaded, spread, wrapped
from agent_view.views.log.entries import Entry, hunks
from agent_view.views.log.outcomes import OUTCOMES, outcome
from agent_view.views.phrases import BLANK, MUTED, joined, styled
from sessions.text import head_and_tail, one_line, printable

_LABEL = 9  # columns
_LIVE_LINES = 8
_USER_LINES = 12  # of a long message, until it is opened
_MOST_SHOWN = 60_000  # characters
_DIFF_TONES = {"+": "$success", "-": "$error", "@": MUTED}


def draw(entry: Entry, width: int, *, opened: bool) -> list[Content]:
    if entry.parent or entry.heading:
        rail = styled("┆ " * bool(entry.parent) + "  " * bool(entry.heading), "$secondary")
        return led(_step(entry, width - rail.cell_length, opened), rail, rail)
    if entry.kind == "step":
        lines = _step(entry, width, opened)
    elif entry.kind == "user":
        lines = shaded(led(_message(entry, width, opened), styled("❯ ", "bold $primary")), width, "$primary")
    elif entry.kind == "letter":
        rail = styled("┃ ", "$secondary")
        lines = led([styled(one_line(entry.label), "bold $secondary"), *_message(entry, width, opened)], rail, rail)
    elif entry.kind == "reply":
        lines = prose(entry.text, width, growing=entry.outcome == "open") or [BLANK]
    else:
        glyph, tone = OUTCOMES.get(entry.outcome, ("·", MUTED))
        lines = wrapped(styled(_fit(entry.text), tone), width, styled(f"{glyph} ", tone))
    return [line.stylize(f"{MUTED} not bold") for line in lines] if entry.faint else lines


def likely_height(entry: Entry, width: int) -> int:
    """A quick guess, good enough for a scroll bar."""
    if entry.kind == "step":
        return 1
    lines = sum(len(line) // width + 1 for line in entry.text[:_MOST_SHOWN].split("\n"))
    return min(lines, _USER_LINES) if entry.kind in ("user", "letter") else lines


def prose(text: str, width: int, *, growing: bool = False) -> list[Content]:
    from agent_view.tui.panes.activity import markdown

    return (markdown.growing_markdown if growing else markdown.markdown)(head_and_tail(text, _MOST_SHOWN), width)


def _message(entry: Entry, width: int, opened: bool) -> list[Content]:
    waiting = entry.outcome == "open"
    lines = styled(_fit(entry.text.strip()), MUTED if waiting else "").wrap(max(width - 2, 2))
    lines = lines if opened else first_lines(lines, _USER_LINES)
    if waiting:
        lines.append(styled("waiting for the next step", "italic $warning"))
    return lines


def _step(entry: Entry, width: int, opened: bool) -> list[Content]:
    label = styled(f"{one_line(entry.label, 24):<{_LABEL - 1}} ", "$secondary")
    head = Content.assemble(("▾ " if opened else "▸ ", MUTED), label, one_line(entry.text.lstrip("# "), width))
    if entry.repeats:
        return [spread(head, joined((styled(f"×{len(entry.repeats):,}", "bold"), outcome(entry)), " "), width)]
    lines = [spread(head, outcome(entry), width)]
    rail = styled("│ ", "$border-blurred")
    room = max(width - rail.cell_length, 2)
    if opened and entry.content:
        cut_short = entry.text not in entry.body and entry.text not in lines[0].plain
        subject = _plain(entry.text, room, "") if cut_short else []
        return lines + led(subject + _body(entry, room), rail, rail)
    if entry.outcome == "open" and entry.body:
        tail = "\n".join(entry.body.rstrip().split("\n")[-_LIVE_LINES:])
        return lines + led(_plain(tail, room)[-_LIVE_LINES:], rail, rail)
    return lines


def _body(entry: Entry, width: int) -> list[Content]:
    if not entry.body:
        return []
    if entry.syntax == "markdown":
        return prose(entry.body, width)
    if entry.syntax == "diff":
        lines = _fit(hunks(entry.body)).rstrip("\n").split("\n")
        return [piece for line in lines for piece in _folded(line, width, _DIFF_TONES.get(line[:1], ""))]
    return _plain(entry.body, width)


def _plain(text: str, width: int, style: str = MUTED) -> list[Content]:
    # A progress bar redraws its line after a carriage return; only its last state is worth showing.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in head_and_tail(text, _MOST_SHOWN).rstrip().split("\n"))
    return [piece for line in lines for piece in _folded(printable(line), width, style)]


def _folded(line: str, width: int, style: str) -> list[Content]:
    return styled(line.expandtabs(4), style).fold(width) or [BLANK]


def _fit(text: str) -> str:
    return printable(head_and_tail(text, _MOST_SHOWN))
