"""The times that `report --since` takes."""

import time
from datetime import datetime

import pytest

from sessions.errors import AgentViewError
from sessions.times import moment_of

NOW = datetime.fromisoformat("2026-03-29T09:30+02:00").timestamp()  # a Sunday on which the clocks went forward


@pytest.fixture(autouse=True)
def in_central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("8h", "03-29T00:30"),
        ("1h30m", "03-29T08:00"),
        (" 1.5 Hours ago ", "03-29T08:00"),
        ("2d", "03-27T08:30"),
        ("today", "03-29T00:00"),
        ("Yesterday", "03-28T00:00"),
        ("yesterday at 6pm", "03-28T18:00"),
        ("18:00", "03-28T18:00"),
        ("9:00", "03-29T09:00"),
        ("12am", "03-29T00:00"),
        ("fri", "03-27T00:00"),
        ("sunday 10:00", "03-22T10:00"),
        ("now", "03-29T09:30"),
        (str(NOW - 60), "03-29T09:29"),
        ("2026-03-01", "03-01T00:00"),
        ("2026-03-01 18:00", "03-01T18:00"),
        ("2026-03-01T18:00:00Z", "03-01T19:00"),
        ("2026-03-01 18:00-05:00", "03-02T00:00"),
    ],
)
def test_a_time_is_read_as_people_mean_it(text, expected):
    assert moment_of(text, NOW) == datetime.fromisoformat(f"2026-{expected}").timestamp()


@pytest.mark.parametrize("text", ["", "8", "-8h", "8 parsecs", "25:00", "13pm", "2026-02-30", "soon 18:00", "\x1b[2J"])
def test_what_is_no_time_is_refused_with_examples(text):
    with pytest.raises(AgentViewError, match=r"is not a time\. Give one such as 8h"):
        moment_of(text, NOW)


def test_the_future_is_refused_and_the_far_past_is_the_start():
    for given in ("today 10:00", "2999-01-01", float("nan")):
        with pytest.raises(AgentViewError, match="yet to come"):
            moment_of(given, NOW)
    assert moment_of("9" * 400 + "w", NOW) == 0
