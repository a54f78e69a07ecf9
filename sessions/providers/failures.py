"""What a server's refusal means: wait and ask again, make room, pause, or tell the user what to change."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from sessions.config import BEARER_VARIABLE
from sessions.masking import HIDDEN
from sessions.providers import wordings
from sessions.providers.catalog import Provider
from sessions.providers.request import BlindModelError, ContextOverflowError, ModelError, QuotaError
from sessions.providers.route import Route
from sessions.text import one_line

_LONGEST_WAIT = 15 * 60  # seconds; a limit that lasts longer is a spent quota

# What an error inside a 200 would have been as a status.
_STATUS_OF = {
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "invalid_request_error": 400,
}


class TransientError(ModelError):
    """A failure that may not happen again."""

    def __init__(self, message: str, brief: str, *, wait: float | None = None, throttled: bool = False) -> None:
        super().__init__(message)
        self.brief = brief  # for the task's row
        self.wait = wait  # seconds, where the server named them
        self.throttled = throttled


class UnavailableError(TransientError):
    """It is the server's own trouble, and not this request's."""


class AbortedError(ModelError):
    """The server took the request and then ended it for good. What it had read may be billed."""


class StaleReasoningError(ModelError):
    """The server no longer accepts reasoning that it signed, as after a change of key."""


class UnwantedReasoningError(StaleReasoningError):
    """The server sends reasoning, and takes none back."""


class _Report(NamedTuple):
    message: str
    code: str = ""
    kind: str = ""
    from_an_api: bool = True  # a proxy answers with a page


def refusal(
    provider: Provider, status: int, body: str, headers: Mapping[str, str], *, has_images: bool = False
) -> ModelError:
    """The meaning of an error. `status` is 200 for one that came inside a stream."""
    report, in_stream = _read_report(body), status == 200
    status = _implied_status(report) if in_stream else status
    said = redacted(provider, report.message.strip() or report.code or "no reason given")
    heading = f"{provider.label} answered{'' if status == 200 else f' {status}'}: {said.rstrip('.')}."
    clues = f"{report.code} {report.message}"[:4000].lower()
    throttled = status == 429 or bool(wordings.THROTTLED.search(clues))

    if provider.route.proxy and (status == 407 or (status in (401, 403, 405) and not report.from_an_api)):
        return ModelError(f"{heading} {proxy_advice(provider.route)}")
    if has_images and wordings.BLIND.search(clues):
        return BlindModelError(f"{heading} This model takes no images. Choose one that does, or go on without them.")
    if wordings.POLICY_CODE.fullmatch(report.code):
        advice = "The provider's content filter or policy stopped the request. Reword the task or choose another model."
        return (AbortedError if in_stream else ModelError)(f"{heading} {advice}")
    if status == 402 or wordings.SPENT.search(clues):
        return QuotaError(f"{heading} Add credit or choose another model, then continue.")
    if wordings.OVER_RATE.search(clues):
        return ContextOverflowError(heading)  # its limit is the account's for now, and not the model's window
    if not throttled and (status == 413 or wordings.OVERFLOW.search(clues)):
        window = wordings.WINDOW.search(re.sub(r"(?<=\d),(?=\d{3})", "", clues))
        return ContextOverflowError(heading, int(window[1]) if window else None)
    broken = status in (200, 408, 409) or (status >= 500 and status != 501)
    if broken or (throttled and status not in (401, 413)) or (_retry_after(headers) or 0) > _LONGEST_WAIT:
        return _unavailable(heading, said, headers, throttled=throttled)
    return _lasting(provider, status, heading, clues)


def redacted(provider: Provider, text: str) -> str:
    """A line that is safe to show and to store. Servers quote wrong keys back."""
    for secret in (provider.key, *provider.settings.headers.values()):
        if secret and len(secret) >= 8:  # shorter ones are placeholders, and may be ordinary words
            text = text.replace(secret, HIDDEN)
    return one_line(text, 400)


def proxy_advice(route: Route) -> str:
    return f"Check the proxy and {route.proxy_source}, or add the model's host to NO_PROXY."


def _implied_status(report: _Report) -> int:
    if re.fullmatch(r"[45]\d\d", report.code):
        return int(report.code)
    if wordings.BAD_INPUT_CODE.fullmatch(report.code):
        return 400
    return _STATUS_OF.get(report.code) or _STATUS_OF.get(report.kind, 200)


def _unavailable(heading: str, said: str, headers: Mapping[str, str], *, throttled: bool) -> ModelError:
    wait = _retry_after(headers)
    if wait and wait > _LONGEST_WAIT:
        return QuotaError(f"{heading} It asks for a wait of {wait / 60:.0f} minutes. Continue after that.")
    if headers.get("x-should-retry", "").lower() == "false":
        advice = "It says not to ask again. Continue later, or choose another model."
        return (QuotaError if throttled else AbortedError)(f"{heading} {advice}")
    brief = "Rate limited" if throttled else f"Server error: {one_line(said, 60)}"
    return UnavailableError(heading, brief, wait=wait, throttled=throttled or wait is not None)


def _lasting(provider: Provider, status: int, heading: str, clues: str) -> ModelError:
    if status in (400, 404) and wordings.NEEDS_RESPONSES.search(clues) and provider.api != "responses":
        advice = f'set `api = "responses"` under [providers.{provider.name}] in config.toml'
        return ModelError(f"{heading} This model needs the Responses API: {advice}.")
    if status == 400 and "api key" in clues:  # as Gemini says it
        status = 401
    message = f"{heading} {_advice(provider, status)}"
    if status in (400, 422) and wordings.STALE_REASONING.search(clues):
        return StaleReasoningError(message)
    if status in (400, 422) and wordings.UNWANTED_REASONING.search(clues):
        return UnwantedReasoningError(message)
    return ModelError(message)


def _advice(provider: Provider, status: int) -> str:
    if status in (401, 403):
        if provider.key:
            return f"Check the key in {provider.key_variable}, and that it may use this model."
        other = f" or {BEARER_VARIABLE}" if provider.key_variable == "ANTHROPIC_API_KEY" else ""
        variable = provider.key_variable or "`key_variable` for this provider in config.toml"
        return f"No key was sent. Set {variable}{other}."
    if status in (404, 405, 501) or status < 400:
        return "Check the model's name, and the provider's `base_url` (it often ends in /v1) and `api`."
    return "Check the model's name and its `parameters` in config.toml, or choose another model."


def _read_report(body: str) -> _Report:
    """An error, from any of the shapes that servers give it."""
    try:
        report = json.loads(body)
    except (ValueError, RecursionError):
        return _Report(re.sub(r"<[^<>]*>", " ", body[:4000]), from_an_api=False)
    if isinstance(report, list) and report:
        report = report[0]
    if isinstance(report, dict):
        report = report.get("error") or report
    if not isinstance(report, dict):
        return _Report(str(report))
    message, kind = str(report.get("message") or report.get("detail") or ""), str(report.get("type") or "")
    if isinstance(metadata := report.get("metadata"), dict) and metadata.get("raw"):
        message += f": {metadata['raw']}"  # OpenRouter's copy of the real error
    return _Report(message, str(report.get("code") or kind)[:200], kind)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    try:
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
