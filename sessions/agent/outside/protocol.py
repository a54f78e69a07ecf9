"""What a task's link and a trial both need, to greet an agent and to read its refusals."""

import acp
from acp import schema

from sessions.version import __version__

START_SECONDS = 120
PARTING_SECONDS = 2
NEEDS_LOG_IN = acp.RequestError.auth_required().code
US = schema.Implementation(name="agent-view", title="Agent View", version=__version__)


def in_full(error: acp.RequestError) -> str:
    details = error.data.get("message") or error.data.get("details") if isinstance(error.data, dict) else error.data
    return f"{error}: {details}" if details else str(error)
