"""How a step ended, in a sign and a few words."""

from textual.content import Content

from agent_view.views.log.entries import Entry
from agent_view.views.phrases import BLANK, MUTED, diff_figures, styled

OUTCOMES = {
    "ok": ("✓", "$success"),
    "failed": ("✗", "$error"),
    "warning": ("!", "$warning"),
    "open": ("…", "$primary"),
}


def outcome(entry: Entry) -> Content:
    if entry.changes.files:
        return diff_figures(entry.changes)
    if not entry.outcome:
        return BLANK
    glyph, tone = OUTCOMES[entry.outcome]
    if entry.outcome == "warning":
        return styled(entry.remark, tone)
    return styled(f"{entry.remark} {glyph}".strip(), MUTED if entry.outcome == "ok" and not entry.remark else tone)
