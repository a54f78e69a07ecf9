"""A time in the past, as people write it."""

import re
import time
from datetime import date, datetime, timedelta

from sessions.errors import AgentViewError
from sessions.text import one_line

_UNITS = {
    "seconds": 1,
    "secs": 1,
    "minutes": 60,
    "mins": 60,
    "hours": 3600,
    "hrs": 3600,
    "days": 86400,
    "weeks": 604800,
}
_LENGTH = r"(\d+(?:\.\d+)?) ?([a-z]+) ?"
_CLOCK = re.compile(r"(?:(.*?) )??(?:at )?(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?([ap]m)?")
_TIMESTAMP = re.compile(r"\d{9,}(\.\d+)?")  # longer than a date without dashes
_MAX_CHARACTERS = 500
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def moment_of(given: str | float, now: float | None = None) -> float:
    """As a timestamp. A time without a zone is local, and one without a date is the latest that has passed."""
    now, shown = time.time() if now is None else now, one_line(str(given), 60)
    try:
        moment = _read(" ".join(given.lower().split()), now) if isinstance(given, str) else given
    except (ValueError, OverflowError, OSError):
        examples = "8h, 2d, yesterday, friday, 18:00, 2026-12-30 or 2026-12-30T18:00+01:00"
        raise AgentViewError(f"'{shown}' is not a time. Give one such as {examples}.") from None
    if not moment <= now:
        raise AgentViewError(f"'{shown}' is yet to come. Give a time in the past.")
    return max(moment, 0)


def _read(text: str, now: float) -> float:
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(text)
    if text == "now" or _TIMESTAMP.fullmatch(text):
        return now if text == "now" else float(text)
    today = date.fromtimestamp(now)
    clock = _CLOCK.fullmatch(text)
    if clock and (clock[3] or clock[5]):
        day, hour, minute, second, half = clock.groups()
        if half and not 1 <= int(hour) <= 12:
            raise ValueError(text)
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        moment = _start(day or "today", today).replace(hour=hours, minute=int(minute or 0), second=int(second or 0))
        recurs = 1 if not day else 7 if _weekday(day) is not None else 0
        return (moment - timedelta(recurs) if moment.timestamp() > now else moment).timestamp()
    if re.fullmatch(f"(?:{_LENGTH})+", length := text.removesuffix(" ago")):
        return now - sum(float(number) * _seconds_in(unit) for number, unit in re.findall(_LENGTH, length))
    return _start(text, today).timestamp()


def _start(day: str, today: date) -> datetime:
    back = {"today": 0, "midnight": 0, "yesterday": 1}.get(day)
    if (weekday := _weekday(day)) is not None:
        back = (today.weekday() - weekday) % 7
    return datetime.fromisoformat(day.upper() if back is None else str(today - timedelta(back)))


def _weekday(text: str) -> int | None:
    return next((number for number, name in enumerate(_WEEKDAYS) if text in (name, name[:3])), None)


def _seconds_in(unit: str) -> int:
    for name, seconds in _UNITS.items():
        if unit in (name, name[:-1], name[0]):
            return seconds
    raise ValueError(unit)
