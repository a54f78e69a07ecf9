"""Any exception, in words for the user."""

import logging
import sqlite3

from goals import GoalError
from sessions.errors import AgentViewError
from sessions.store.remedies import remedy_for
from sessions.text import one_line, well_formed

_log = logging.getLogger(__name__)
FULL_DISK_RETRY_SECONDS = 2


def describe(fault: BaseException) -> str:
    match fault:
        case BaseExceptionGroup():
            return describe(fault.exceptions[0])
        case AgentViewError() | GoalError():
            return well_formed(str(fault))
    _log.error("unexpected", exc_info=fault)
    match fault:
        case sqlite3.OperationalError() if remedy := remedy_for(fault):
            return f"The task database cannot be written: {fault}. {remedy}"
        case OSError():
            return f"{one_line(str(fault))}. Put that right, then try again."
    return f"A bug in Agent View: {one_line(repr(fault))}. The supervisor's log has the details."
