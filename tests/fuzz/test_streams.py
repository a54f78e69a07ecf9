"""Streams with events dropped, repeated or filled with junk give a valid reply or a failure that is retried."""

import json

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from sessions.config import Config
from sessions.events import Reply, ToolResult, UserMessage
from sessions.providers.apis import DIALECTS, request_body
from sessions.providers.catalog import resolve_model
from sessions.providers.failures import refusal
from sessions.providers.native import own_reasoning, server_ids
from sessions.providers.reply_builder import GarbledError, StreamError
from sessions.providers.request import ModelError, ModelRequest
from tests.fuzz.damage import at, examples, nested, places
from tests.support.scripts import Turn
from tests.support.wire_rules import check
from tests.support.wire_streams import events_for

CONFIG = Config(providers={api: {"api": api, "base_url": "http://127.0.0.1:1/v1"} for api in DIALECTS})
MODELS = {api: resolve_model(CONFIG, {}, f"{api}:m") for api in DIALECTS}

apis = st.sampled_from(list(DIALECTS))
texts = st.text(st.sampled_from('ab {}"\\\n\x00é😀\ud83d\ude00'), max_size=6)
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts | st.just(10**400) | st.just(100).map(nested),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
calls = st.tuples(st.sampled_from(["read", "", " ", "a.b"]), texts | st.dictionaries(texts, junk, max_size=2))
turns = st.builds(Turn, texts, st.lists(calls, max_size=3), st.sampled_from(["", "I think"]), cut_off=st.booleans())


def read(api, events):
    builder = DIALECTS[api].builder()
    for event in events:
        if not builder.closed:
            msgspec.json.encode(builder.feed(event if isinstance(event, str) else json.dumps(event)))
    return (
        msgspec.json.decode(msgspec.json.encode(builder.reply(MODELS[api])), type=Reply) if builder.complete else None
    )


def body_after(reply, api):
    results = [ToolResult(call_id=call.id, text="", ok=False) for call in reply.calls]
    messages = [UserMessage(text="Go"), reply, *results, UserMessage(text="Go on")]
    return json.loads(msgspec.json.encode(request_body(MODELS[api], ModelRequest("", messages))))


@examples(60)
@given(apis, turns)
def test_any_reply_is_valid_history_in_every_api(api, turn):
    reply = read(api, events_for(api, turn, 100))
    for other in DIALECTS:
        check(other, body_after(reply, other))


@examples(40)
@given(apis, turns, st.data())
def test_a_stream_cut_before_its_end_is_never_complete(api, turn, data):
    events = [event for event in events_for(api, turn, 100) if event != "[DONE]"]
    assert read(api, events[: data.draw(st.integers(0, len(events) - 1))]) is None


@examples(200)
@given(apis, turns, st.data())
def test_a_damaged_stream_is_refused_or_gives_a_valid_reply(api, turn, data):
    events = json.loads(json.dumps(events_for(api, turn, 100)))
    for _ in range(data.draw(st.integers(1, 2))):
        *outer, key = data.draw(st.sampled_from(list(places(events))))
        container = at(events, outer)
        match data.draw(st.sampled_from(["drop", "repeat", "junk"])):
            case "drop":
                del container[key]
            case "repeat" if isinstance(container, list):
                container.insert(key, container[key])
            case _:
                container[key] = data.draw(junk)
        events = events or [None]
    try:
        reply = read(api, events)
    except (GarbledError, StreamError):
        return
    for other in DIALECTS if reply else ():
        body = body_after(reply, other)
        if other != api:
            check(other, body)
        elif not own_reasoning(reply, MODELS[api]):  # a damaged signature is for its server to refuse
            check(other, body, server_ids(reply, MODELS[api]).values())


@examples(60)
@given(st.integers(200, 599), junk | st.fixed_dictionaries({"error": junk}), texts)
def test_any_error_body_gives_a_message(status, report, wait):
    error = refusal(MODELS["chat"].provider, status, json.dumps(report), {"retry-after": wait})
    assert isinstance(error, ModelError) and str(error).isprintable()
