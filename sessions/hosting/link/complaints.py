"""Why the host cannot be used, from what ssh said, with the next step."""

import re
import shlex

from sessions.errors import AgentViewError, LinkDownError
from sessions.text import one_line
from sessions.version import __version__

_SSH_FAILED, _NOT_FOUND = 255, 127
_REFUSALS = {
    "Permission denied|Too many authentication failures": (
        "ssh has to log in without asking: load your key with `ssh-add`, or keep a ControlMaster connection open."
    ),
    "Host key verification failed": "Run `ssh {destination}` once, and check the host's key.",
}
_FROM = "with a clone of Agent View or its git URL as SOURCE"


def link_down(destination: str, errors: str) -> LinkDownError:
    said = _last_line(errors)
    steps = (step for sign, step in _REFUSALS.items() if re.search(sign, said))
    step = next(steps, "").format(destination=shlex.quote(destination))
    return LinkDownError(f"The link to {destination} is down{f': {said}' if said else ''}. {step}".strip())


def is_refusal(error: AgentViewError) -> bool:
    """Trying again will not help, and a host may bar an address that keeps at it."""
    return not isinstance(error, LinkDownError) or any(re.search(sign, str(error)) for sign in _REFUSALS)


def no_bridge(destination: str, status: int, printed: str, errors: str) -> AgentViewError:
    if version := re.search(r"^agent-view (\d\S*)", printed, re.M):
        if "Traceback" not in errors:
            return AgentViewError(too_old(destination, version[1]))
    elif status == _NOT_FOUND:
        return AgentViewError(
            f"Agent View was not found on {destination}. Install it there with `pipx install SOURCE`, {_FROM}. "
            f"It has to be in ~/.local/bin, or on the PATH that `ssh {shlex.quote(destination)} env` shows."
        )
    elif status == _SSH_FAILED or status < 0:
        return link_down(destination, errors or "it does not answer")
    return AgentViewError(
        f"Agent View does not start on {destination}: {_last_line(errors or printed)}. Log in to see."
    )


def too_old(destination: str, version: str) -> str:
    return (
        f"{destination} has Agent View {one_line(version)}, which is older than this machine's, {__version__}. "
        f"Upgrade it there with `pipx install --force SOURCE`, {_FROM}."
    )


def forwarding_refused(destination: str) -> AgentViewError:
    return AgentViewError(
        f"The supervisor runs on {destination}, but sshd does not forward its socket. In sshd_config there, set "
        "`AllowStreamLocalForwarding` and `AllowTcpForwarding` to yes, and allow `port-forwarding` for your key."
    )


def _last_line(text: str) -> str:
    return one_line(text.strip().rpartition("\n")[2]).rstrip(".")
