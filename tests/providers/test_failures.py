"""What is asked again, what is not, and what the user is told."""

import asyncio
import socket
import threading
import time
from email.utils import formatdate

import pytest

from sessions.events import Delta
from sessions.providers.request import ContextOverflowError, ModelError, OutageError, QuotaError, Retrying, Wasted
from tests.support.model_server import ModelServer
from tests.support.project import KEY
from tests.support.scripts import Turn, spoilt, write
from tests.support.wire_streams import chunk

GOOD = Turn("All of it arrived.")
PER_MINUTE = "on tokens per min (TPM): Limit 30000, Requested 50000."
LONG = Turn("one two three four five six seven eight nine ten", write("early").calls)


def waits(talk):
    return [event for event in talk.heard if isinstance(event, Retrying)]


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


@pytest.mark.parametrize(
    "bad",
    [
        spoilt(LONG, "drop"),
        spoilt(LONG, "garble"),
        spoilt(LONG, "error"),
        Turn(error="The upstream failed"),
        Turn(events=b""),
        Turn(events=LONG.text.encode(), headers={"Content-Length": 999}),
        Turn(status=503, error="Overloaded"),
        Turn(status=429, error="Rate limit reached: maximum context length a minute, in tokens"),
    ],
    ids=["drop", "garble", "error event", "error in a 200", "empty", "broken off", "503", "429"],
)
async def test_a_passing_failure_is_asked_again(talk, bad):
    reply = await talk.ask(bad, GOOD)
    assert (reply.text, reply.calls) == (GOOD.text, ())
    after_reset = talk.heard[talk.heard.index(Delta(kind="reset")) + 1 :]
    assert len(waits(talk)) == 1 and "".join(delta.text for delta in after_reset) == GOOD.text


async def test_retries_are_bounded(talk):
    with pytest.raises(ModelError, match=r"500: Oops.*3 times"):
        await talk.ask(Turn(status=500, error="Oops"), attempts=3)
    assert len(talk.script.seen) == 3


@pytest.mark.parametrize(("fault", "setting"), [("mute", "first_token_seconds"), ("stall", "silence_seconds")])
async def test_keep_alives_do_not_hold_off_a_time_limit(talk, fault, setting):
    talk.connect(**{setting: 0.2})
    with pytest.raises(ModelError, match=setting):
        await talk.ask(spoilt(LONG, fault), attempts=1)


async def test_a_slow_first_token_is_not_silence(chat):
    chat.connect(silence_seconds=0.01)
    assert (await chat.ask(Turn(events=[chunk({"role": "assistant"})] * 3 + ["[DONE]"], pause=0.05))).text == ""
    assert not waits(chat)


async def test_a_connection_left_open_after_the_last_event(chat):
    whole = [chunk({"content": "Hi"}, "stop"), "[DONE]"]
    assert (await chat.ask(Turn(events=whole * 2, fault="stall"))).text == "Hi"


@pytest.mark.parametrize("turn", [spoilt(LONG, "stall"), Turn(status=429, error="Wait", headers={"Retry-After": 600})])
async def test_a_request_can_be_stopped_at_any_time(talk, turn):
    asking = asyncio.create_task(talk.ask(turn))
    await until(lambda: talk.heard)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking


async def test_retry_after_holds_back_every_task_on_that_endpoint_and_no_other(talk_in):
    limited, neighbour, stranger, elsewhere = talk_in("chat"), talk_in("chat"), talk_in("chat"), ModelServer()
    stranger.server = elsewhere
    stranger.connect()
    first = asyncio.create_task(limited.ask(Turn(status=429, error="Wait", headers={"Retry-After": 600})))
    await until(lambda: limited.heard)
    second = asyncio.create_task(neighbour.ask(GOOD))
    await until(lambda: neighbour.heard)
    assert (await stranger.ask(GOOD)).text == GOOD.text
    assert waits(neighbour)[0].at >= limited.sent.at + 600 and not neighbour.script.seen
    first.cancel()
    second.cancel()
    elsewhere.close()


async def test_the_named_wait_is_served(chat):
    await chat.ask(Turn(status=429, error="Wait", headers={"retry-after-ms": 200}), GOOD)
    assert chat.script.seen[1].at - chat.script.seen[0].at >= 0.2


def refused(status, message, headers=None, **fields):
    return Turn(status=status, error={"error": {"message": message, **fields}}, headers=headers or {})


@pytest.mark.parametrize(
    "turn",
    [
        refused(429, "You exceeded your current quota", code="insufficient_quota"),
        refused(402, "Insufficient Balance"),
        refused(400, "Your credit balance is too low to access the API"),
        refused(429, "Daily limit", {"Retry-After": formatdate(time.time() + 86_400, usegmt=True)}),
    ],
)
async def test_a_spent_quota_is_not_retried(chat, turn):
    with pytest.raises(QuotaError, match=r"(?i)continue"):
        await chat.ask(turn)
    assert len(chat.script.seen) == 1


@pytest.mark.parametrize(
    ("turn", "window"),
    [
        (refused(400, "Too much.", code="context_length_exceeded"), None),
        (refused(400, "prompt is too long: 210000 tokens > 200000 maximum"), 200_000),
        (refused(400, "This model's maximum context length is 65,536 tokens. You requested 70000."), 65_536),
        (refused(400, "input length and max_tokens exceed context limit: 190000 + 32000 > 200000"), 200_000),
        (refused(400, "The input token count (9000) exceeds the maximum number of tokens allowed (8192)."), 8192),
        (refused(500, "request (5440 tokens) exceeds the available context size (4096 tokens)"), 4096),
        (refused(400, "The decoder prompt (length 5951) is longer than the maximum model length of 4096."), 4096),
        (refused(400, "You passed 9000 input tokens. However, the model's context length is only 8192 tokens"), 8192),
        (refused(400, "Input prompt (5000 tokens) is too long and exceeds limit of 4096"), 4096),
        (refused(400, "Trying to keep 5000 tokens. The model is loaded with context length of only 4096 tokens"), 4096),
        (Turn(error={"error": "The number of tokens to keep is greater than the context length"}), None),
        (refused(400, "Please reduce the length of the messages or completion."), None),
        (refused(400, "Invalid request: Your request exceeded model token limit: 262144 (requested: 265424)"), 262_144),
        (refused(400, "invalid params, context window exceeds limit (2013)"), None),
        (refused(400, "Prompt contains 40000 tokens, too large for model with 32768 maximum context length"), 32_768),
        (refused(400, "The input (9000 tokens) is longer than the model's context length (8192 tokens)."), 8192),
        (refused(429, f"Request too large for gpt-4o {PER_MINUTE}", code="rate_limit_exceeded"), None),
        (refused(413, f"Request too large for model `qwen` {PER_MINUTE}", code="rate_limit_exceeded"), None),
        (refused(413, "Request exceeds the maximum size"), None),
        (Turn(events=[{"error": {"code": "context_length_exceeded", "message": "Too much."}}]), None),
    ],
)
async def test_overflow_is_recognised_with_its_window(chat, turn, window):
    with pytest.raises(ContextOverflowError) as raised:
        await chat.ask(turn)
    assert raised.value.window == window


@pytest.mark.parametrize(
    ("turn", "advice"),
    [
        (refused(401, f"Incorrect API key provided: {KEY}"), "Check the key in KEY"),
        (Turn(status=400, error=[{"error": {"message": "API key not valid."}}]), "Check the key in KEY"),
        (refused(404, "No such model"), "model's name"),
        (refused(400, "Unknown parameter: top_k"), "`parameters`"),
        (Turn(events=[{"type": "error", "error": {"type": "invalid_request_error"}}]), "`parameters`"),
        (Turn(events=b"<html>", headers={"Content-Type": "text/html"}), "web page"),
    ],
)
async def test_a_lasting_failure_says_what_to_change(talk, turn, advice):
    with pytest.raises(ModelError, match=advice) as raised:
        await talk.ask(turn)
    assert len(talk.script.seen) == 1 and KEY not in str(raised.value)


async def test_a_filtered_reply_is_not_asked_again(chat):
    with pytest.raises(ModelError, match="content filter"):
        await chat.ask(Turn(events=[chunk(finish="content_filter")]))
    assert len(chat.script.seen) == 1


@pytest.mark.parametrize("code", ["cyber_policy", "bio_policy", "misalignment_policy_violation", "invalid_prompt"])
@pytest.mark.parametrize("shape", ["error", "response.failed"])
async def test_a_policy_stop_inside_a_stream_is_sent_once_and_counted(talk_in, code, shape):
    talk, error = talk_in("responses"), {"code": code, "message": "This was flagged."}
    talk.connect(model={"prices": {"input": 1, "output": 1}})
    event = {"type": shape, **error} if shape == "error" else {"type": shape, "response": {"error": error}}
    with pytest.raises(ModelError, match=r"flagged.*Reword"):
        await talk.ask(Turn(events=[event]))
    assert len(talk.script.seen) == 1 and [news.usage.cost > 0 for news in talk.heard] == [True]


async def test_a_failed_response_is_counted_as_the_server_counted_it(talk_in):
    talk = talk_in("responses")
    response = {"error": {"code": "invalid_image"}, "usage": {"input_tokens": 9000, "output_tokens": 700}}
    with pytest.raises(ModelError, match="invalid_image"):
        await talk.ask(Turn(events=[{"type": "response.failed", "response": response}]))
    assert [(news.usage.input_tokens, news.usage.output_tokens) for news in talk.heard] == [(9000, 700)]


@pytest.mark.parametrize(("status", "counted"), [(500, True), (200, True), (429, False), (400, False)])
async def test_a_server_that_says_not_to_retry_is_asked_once(talk, status, counted):
    with pytest.raises(ModelError) as raised:
        await talk.ask(refused(status, "No", {"x-should-retry": "false"}))
    assert len(talk.script.seen) == 1 and not isinstance(raised.value, OutageError)
    assert any(isinstance(news, Wasted) for news in talk.heard) == counted


async def test_a_server_that_is_not_running(talk):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        talk.connect(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(ModelError, match=r"connection to http://127\.0\.0\.1.* failed"):
            await talk.ask(GOOD, attempts=2)


async def test_a_redirect_is_not_followed(talk):
    with pytest.raises(ModelError, match="base_url"):
        await talk.ask(Turn(status=307, error="Moved", headers={"Location": f"{talk.server.url}/messages"}))
    assert len(talk.script.seen) == 1


async def test_only_the_providers_own_key_is_sent(talk, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "the-supervisors")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Secret: the-supervisors\nauthorization: the-supervisors")
    await talk.ask(GOOD)
    assert KEY in talk.sent.headers["x-api-key" if talk.api == "messages" else "authorization"]
    assert "the-supervisors" not in str(talk.sent.headers)
    talk.connect(key_variable=None)
    await talk.ask(GOOD)
    assert not {"authorization", "x-api-key"} & set(talk.sent.headers)
    talk.connect(key_variable=None, headers={"authorization": "Basic abc"})
    await talk.ask(GOOD)
    assert talk.sent.headers["authorization"] == "Basic abc"


async def test_refused_reasoning_is_left_out_from_then_on(talk_in):
    def answer(seen):
        if "Before" in seen.text:
            return refused(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
        return Turn(calls=write("b").calls, reasoning="After")

    talk = talk_in("messages").begin(Turn(calls=write("a").calls, reasoning="Before"), answer)
    for _ in range(3):
        await talk.step()
    assert len(talk.script.seen) == 4 and "After" in talk.sent.text


async def test_two_hundred_streams_at_once(talk_in):
    talks, arrived = [talk_in("chat") for _ in range(200)], threading.Barrier(200)

    def answer(seen):
        arrived.wait(120)
        return Turn(seen.body["messages"][1]["content"])

    replies = await asyncio.gather(*(talk.ask(answer, attempts=1) for talk in talks))
    assert [reply.text for reply in replies] == [talk.script.prompt for talk in talks]
