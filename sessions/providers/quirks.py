"""What can be told from an endpoint's address and a model's id."""

import re

Version = tuple[int, int]


def is_openai(base_url: str) -> bool:
    """At its main host or a regional one."""
    return bool(re.match(r"https://([a-z]{2}\.)?api\.openai\.com(/|$)", base_url))


def is_openrouter(base_url: str) -> bool:
    return bool(re.match(r"https://(\w+\.)?openrouter\.ai(/|$)", base_url))


def is_mistral(base_url: str) -> bool:
    return bool(re.match(r"https://\w+\.mistral\.ai(/|$)", base_url))


def needs_turn_after_results(base_url: str, model_id: str) -> bool:
    """Mistral's models, wherever they run, refuse a user's message straight after a tool's."""
    return is_mistral(base_url) or bool(re.search(r"(mi|magi|dev|code|mini)stral|[mp]ixtral", model_id.lower()))


def needs_responses(base_url: str, model_id: str) -> bool:
    """Whether Chat Completions would refuse the model's tools, at a host that is known to have Responses."""
    azure = re.fullmatch(r"https://[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com/openai/v1", base_url)
    current = gpt_version(model_id) >= (5, 4) or re.match(r"(gpt-|o\d).*-(codex|pro)\b", model_id)
    return bool((azure or is_openai(base_url)) and current)


def gpt_version(model_id: str) -> Version:
    """(0, 0) for any other model. Azure's `gpt-35-turbo` is not version 35."""
    return _version(re.match(r"gpt-(\d)(?:\.(\d+))?\b", model_id))


def claude_version(model_id: str) -> Version:
    """(0, 0) for any other model, and for Claude 3. Gateways add prefixes, and a date may follow."""
    if "claude-mythos-preview" in model_id:
        return 5, 0
    return _version(re.search(r"claude-[a-z]+-(\d\d?)(?:[-.](\d\d?))?\b", model_id))


def _version(found: re.Match[str] | None) -> Version:
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)
