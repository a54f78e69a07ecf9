"""The user's editor."""

import os
import shlex

from sessions.errors import AgentViewError


def editor_command() -> list[str]:
    try:
        return shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
    except ValueError as error:
        raise AgentViewError(f"$VISUAL or $EDITOR is not a command: {error}.") from error
