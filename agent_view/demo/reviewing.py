"""The scripted reviewer."""

import re

from agent_view.demo.script import ScriptedCall, Turn, turn
from agent_view.demo.stories.conflicting import OVERSIGHT

# The text of an added line, what is said of it, and whether that blocks. The first that is in the diff counts.
_FINDINGS = (
    (OVERSIGHT, "A visitor who types “welcome”, or pastes a space with it, gets no discount and no error.", True),
    ("PERCENT_OFF = ", "Codes never expire. That will do for now, but STAFF will get around.", False),
    ("", "A real reviewer would say here what is wrong. I am scripted, so I let it pass.", False),
)


def review(dossier: str) -> Turn:
    findings = [
        {"path": added[1], "line": int(added[2]), "text": text, "blocking": blocking}
        for code, text, blocking in _FINDINGS
        if (added := re.search(rf"(?m)^\+\+\+ b/(.+)\n(?:(?!diff ).*\n)*? *(\d+) \+.*{re.escape(code)}", dossier))
    ]
    return turn("", ScriptedCall("submit_review", {"findings": findings[:1]}))
