"""Errors that are meant for people. Each message names the cause and the next step."""


class AgentViewError(Exception):
    """Something was refused, or failed, for a reason that the user can act on."""


class NotTrustedError(AgentViewError):
    """The repository's `.agent-view.toml` has commands that the user has not approved."""


class NoModelError(AgentViewError):
    """No model or outside agent is set up."""


class NeedsConsentError(AgentViewError):
    """It was refused for a reason that the user may overrule. Its last line says how."""

    @property
    def reasons(self) -> str:
        return str(self).rpartition("\n")[0]


class StaleNoteError(AgentViewError):
    """A shared note has changed since it was read."""


class OutdatedError(AgentViewError):
    """The question or the files that the user acted on have changed since. Nothing was done."""


class DisconnectedError(AgentViewError):
    """The supervisor went away before it answered."""


class LinkDownError(DisconnectedError):
    """The repository's host cannot be reached. The message says whether the call had been sent."""


class UnresponsiveError(AgentViewError):
    """The supervisor is there, but does not answer."""
