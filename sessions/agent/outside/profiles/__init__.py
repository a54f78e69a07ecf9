"""What is particular to each well-known agent. Everything here blocks."""

from sessions.agent.outside.profiles.claude import Claude
from sessions.agent.outside.profiles.codex import Codex
from sessions.agent.outside.profiles.gemini import Gemini
from sessions.agent.outside.profiles.opencode import Opencode
from sessions.agent.outside.profiles.profile import SERVER_NAME, Profile, Start, Terms

WELL_KNOWN: dict[str, Profile] = {"claude": Claude(), "codex": Codex(), "gemini": Gemini(), "opencode": Opencode()}

__all__ = ["SERVER_NAME", "WELL_KNOWN", "Profile", "Start", "Terms"]
