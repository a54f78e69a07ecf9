"""What stands around a diff: the line that sums it up, and the list of its files."""

from collections.abc import Callable

from textual.content import Content

from agent_view.tui.panes.review.reading import Reading
from agent_view.tui.support.file_rows import file_row
from agent_view.views.diffs.patch import FileDiff
from agent_view.views.phrases import joined
from agent_view.views.wording import muted, total
from sessions.text import count


def summary(reading: Reading, key: Callable[[str], str], *, only_new: bool) -> Content:
    """What must not be missed comes first, since the end may be cut off."""
    files, parts = reading.files, []
    if files:
        parts.append(total([file.change for file in files]))
    if viewed := sum(map(reading.viewed, files)):
        parts.append(Content.styled(f"{viewed:,} of {len(files):,} viewed", "$success" if viewed == len(files) else ""))
    if findings := reading.findings:
        blocking = sum(finding.blocking for finding in findings)
        text = f"{count(len(findings), 'finding')}, {blocking or 'none'} blocking"
        parts.append(Content.styled(text, "$error" if blocking else "$secondary"))
    if only_new:
        parts.append(Content.styled("since you last looked", "$primary"))
    if comments := reading.notes.comments:
        parts.append(Content.styled(f"{count(len(comments), 'comment')}: {key('send_review')} sends", "$warning"))
    if files and not only_new:
        parts.append(muted("all changes" + f"; {key('whats_new')} for what is new" * bool(reading.notes.seen_before)))
    return joined(parts)


def listed(file: FileDiff, width: int) -> Content:
    row = file_row(file.change, width)
    if file.viewed:
        return Content.assemble(("✓", "$success"), muted(row.plain[1:]))
    return row[:1] + muted(row.plain[1:]) if file.generated else row
