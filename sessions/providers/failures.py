"""What a server's refusal means: wait and ask again, make room, pause, or tell the user what to change."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from sessions.masking import HIDDEN
from sessions.providers.catalog import Provider
from sessions.providers.request import BlindModelError, ContextOverflowError, ModelError, QuotaError
from sessions.text import one_line

_LONGEST_WAIT = 15 * 60  # seconds; a limit that lasts longer is a spent quota

_OVERFLOW = re.compile(
    r"context_length_exceeded|(prompt|input) is too long|maximum (context|prompt) length|request_too_large"
    r"|exceeds? (the )?(available )?context (size|window|limit)|input token count.{0,80}exceeds"
)
_WINDOW = re.compile(
    r"(?:maximum (?:context|prompt) length (?:is|of)|context size|tokens allowed|tokens >|\d >|limit of) \(?(\d{3,9})"
)
_THROTTLED = re.compile(r"rate.?limit|too many (requests|tokens, please)|throttl|per min")
_SPENT = re.compile(r"insufficient[_ ](quota|balance|credits)|credit balance|billing_|usage limits|spend(ing)?.limit")
_STALE_REASONING = re.compile(
    r"signature|encrypted.content|thinking.{0,40}block|type 'reasoning'|reasoning(_content)?' is unsupported"
)
_BLIND = re.compile(
    r"(not|n't|no endpoints found that) (support|accept)s? .{0,20}(image|vision|multi-?modal)(?!s? (format|type|size))"
    r"|(images?|image_url|vision|multi-?modal)\W{0,2}( inputs?| content| messages?)?( is| are)? "
    r"(not (supported|enabled|allowed|one of)|only supported|unsupported)"
    r"|not an? (multi-?modal|vision|vlm)|unknown variant .(image|input_image)|missing data required for image"
    r"|at most 0 image|content\W{0,2} must be a string|(unsupported|unknown) (content |part )+type.{0,20}image"
)
# What an error inside a 200 would have been as a status.
_STATUS_OF = {
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "invalid_request_error": 400,
    "invalid_prompt": 400,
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


class StaleReasoningError(ModelError):
    """The server no longer accepts reasoning that it signed, as after a change of key or a compaction."""


def refusal(
    provider: Provider, status: int, body: str, headers: Mapping[str, str], *, has_images: bool = False
) -> ModelError:
    """The meaning of an error. `status` is 200 for one that came inside a stream."""
    message, code = _read_report(body)
    if status == 200:
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS_OF.get(code, 200)
    said = redacted(provider, message or code or "no reason given")
    heading = f"{provider.base_url} answered{'' if status == 200 else f' {status}'}: {said.rstrip('.')}."
    clues, wait = f"{code} {message}"[:4000].lower(), _retry_after(headers)
    throttled = status == 429 or bool(_THROTTLED.search(clues))

    if has_images and _BLIND.search(clues):
        return BlindModelError(f"{heading} This model takes no images. Choose one that does, or go on without them.")
    if status == 402 or _SPENT.search(clues):
        return QuotaError(f"{heading} Add credit or choose another model, then continue.")
    if wait and wait > _LONGEST_WAIT:
        return QuotaError(f"{heading} It asks for a wait of {wait / 60:.0f} minutes. Continue after that.")
    if not throttled and (status == 413 or _OVERFLOW.search(clues)):
        window = _WINDOW.search(re.sub(r"(?<=\d),(?=\d{3})", "", clues))
        return ContextOverflowError(heading, int(window[1]) if window else None)
    if code == "content_filter":
        return ModelError("The provider's content filter ended the reply. Reword the task or choose another model.")
    if throttled and status not in (401, 413):
        return UnavailableError(heading, "Rate limited", wait=wait, throttled=True)
    if status in (200, 408, 409) or (status >= 500 and status != 501):
        return UnavailableError(heading, f"Server error: {one_line(said, 60)}", wait=wait, throttled=wait is not None)
    if status == 400 and "api key" in clues:  # as Gemini says it
        status = 401
    kind = StaleReasoningError if status == 400 and _STALE_REASONING.search(clues) else ModelError
    return kind(f"{heading} {_advice(provider, status)}")


def redacted(provider: Provider, text: str) -> str:
    """A line that is safe to show and to store. Servers quote wrong keys back."""
    for secret in (provider.key, *provider.settings.headers.values()):
        if secret and len(secret) >= 8:  # shorter ones are placeholders, and may be ordinary words
            text = text.replace(secret, HIDDEN)
    return one_line(text, 400)


def _advice(provider: Provider, status: int) -> str:
    if status in (401, 403):
        if provider.key:
            return f"Check the key in {provider.key_variable}, and that it may use this model."
        return f"No key was sent. Set {provider.key_variable or '`key_variable` for this provider in config.toml'}."
    if status in (404, 405, 501) or status < 400:
        return "Check the model's name, and the provider's `base_url` (it often ends in /v1) and `api`."
    return "Check the model's name and its `parameters` in config.toml, or choose another model."


def _read_report(body: str) -> tuple[str, str]:
    """The message and the code of an error, from any of the shapes that servers give it."""
    try:
        report = json.loads(body)
    except (ValueError, RecursionError):
        return re.sub(r"<[^<>]*>", " ", body[:4000]), ""
    if isinstance(report, list) and report:
        report = report[0]
    if isinstance(report, dict):
        report = report.get("error") or report
    if not isinstance(report, dict):
        return str(report), ""
    message = str(report.get("message") or report.get("detail") or "")
    if isinstance(metadata := report.get("metadata"), dict) and metadata.get("raw"):
        message += f": {metadata['raw']}"  # OpenRouter's copy of the real error
    return message, str(report.get("code") or report.get("type") or "")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    try:
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
