"""Whatever a server streams becomes a reply that can be stored and sent back."""

import json
from itertools import pairwise, permutations
from pathlib import Path

import msgspec
import pytest

from sessions.config import Config
from sessions.events import Reply, UserMessage
from sessions.providers.apis import request_body
from sessions.providers.catalog import resolve_model
from sessions.providers.request import ContextOverflowError, ModelRequest, ToolSpec
from sessions.task import Usage
from tests.support.scripts import Turn, together, use, write
from tests.support.wire_streams import chunk

CAPTURES = Path(__file__).with_name("captures")
THOUGHTFUL = Turn("Writing two.", together(write("a"), write("b")).calls, reasoning="Two files are needed.")


def calls_in(reply):
    return [(call.name, call.arguments) for call in reply.calls]


def pieces(*calls, finish="stop"):
    return Turn(events=[*(chunk({"tool_calls": [call]}) for call in calls), chunk(finish=finish), "[DONE]"])


def piece(name=None, arguments=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


async def test_text_reasoning_and_parallel_calls_stream_and_add_up(talk):
    reply = await talk.ask(THOUGHTFUL)
    assert (reply.text, reply.reasoning) == (THOUGHTFUL.text, THOUGHTFUL.reasoning)
    assert calls_in(reply) == list(THOUGHTFUL.calls)
    for kind in ("text", "reasoning"):
        assert "".join(delta.text for delta in talk.heard if delta.kind == kind) == getattr(reply, kind)
    assert talk.sent.headers["x-agent-view-purpose"] == "step"


async def test_usage_counts_cached_input_and_is_priced_only_when_a_price_is_known(talk):
    turn = Turn("Hi", input_tokens=1000, cached=800)
    assert (await talk.ask(turn)).usage == Usage(1000, 800, 10, None)
    talk.connect(model={"prices": {"input": 2, "cached": 0.5, "output": 10}})
    assert (await talk.ask(turn)).usage.cost == pytest.approx((200 * 2 + 800 * 0.5 + 10 * 10) / 1e6)


async def test_thinking_that_only_the_total_counts_is_output(chat):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 905}
    reply = await chat.ask(Turn(events=[chunk({"content": "Hi"}, "stop"), {"usage": usage}]))
    assert reply.usage == Usage(100, 0, 805)


async def test_no_reported_usage_is_no_cost(chat):
    chat.connect(model={"prices": {"input": 2, "output": 10}})
    assert (await chat.ask(pieces(piece("a")))).usage.cost is None


async def test_a_real_servers_stream(talk):
    reply = await talk.ask(Turn(events=(CAPTURES / f"{talk.api}.sse").read_bytes()))
    assert calls_in(reply) == [
        ("write_file", {"path": "hello.py", "content": 'print("hello")'}),
        ("task_finish", {"summary": "File hello.py created"}),
    ]
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (466, 66)
    assert reply.usage.cached_tokens >= 444
    await talk.step()


async def test_a_real_servers_overflow(talk):
    with pytest.raises(ContextOverflowError) as raised:
        await talk.ask(Turn(status=400, error=json.loads((CAPTURES / "overflow.json").read_text())))
    assert raised.value.window == 4096


@pytest.mark.parametrize(
    "arguments", ["null", "[1]", '{"path": ', '"text"', '{"a": NaN}', '{"a":' * 900 + "1" + "}" * 900]
)
async def test_unusable_arguments_become_a_problem_and_history_stays_valid(chat, arguments):
    (call,) = (await chat.ask(Turn(calls=(("write_file", arguments),)))).calls
    assert call.arguments == {} and "arguments" in call.problem
    await chat.step()


async def test_empty_arguments_odd_names_and_nameless_calls(talk):
    reply = await talk.ask(Turn(calls=(("list", ""), ("", "{}"), ("functions.read file", "[")), reasoning="Hm."))
    assert [(call.name, bool(call.problem)) for call in reply.calls] == [("list", False), ("functions_read_file", True)]
    await talk.step()


async def test_a_cut_off_reply_has_no_calls(talk):
    calls = (*write("a").calls, ("write_file", '{"path": "b", "content": "half'))
    reply = await talk.ask(Turn("Here:", calls, reasoning="Long.", cut_off=True))
    assert (reply.cut_off, reply.calls, reply.text) == (True, (), "Here:")
    await talk.step()
    assert "half" not in talk.sent.text


@pytest.mark.parametrize("turn", [Turn(), Turn(" \n"), Turn(reasoning="Only thought.")])
async def test_an_empty_reply_is_valid_history(talk, turn):
    await talk.ask(turn)
    assert (await talk.step()).calls == ()


ONE, TWO = '{"n": 1}', '{"n": 2}'


@pytest.mark.parametrize(
    "stream",
    [
        pytest.param([piece("a", ONE, id="x"), piece("a", TWO, id="y")], id="no index"),
        pytest.param([piece("a", ONE), piece("a", TWO)], id="no index or id"),
        pytest.param([piece("a", ONE, id="", index=0), piece("a", TWO, id="", index=0)], id="one index, empty ids"),
        pytest.param([piece("a", ONE, id="x", index=0), piece("a", TWO, id="x", index=1)], id="repeated id"),
        pytest.param([piece("a", {"n": 1}, index=0), piece("a", {"n": 2}, index=1)], id="objects"),
        pytest.param(
            [piece("a", id="x"), piece(None, ONE), piece("a", TWO[:3], id="y"), piece("", TWO[3:])], id="in pieces"
        ),
        pytest.param(
            [piece("a", index=0), piece("a", index=1), piece(None, TWO, index=1), piece(None, ONE, index=0)],
            id="interleaved",
        ),
        pytest.param(
            [*(piece("a", part, id="x", index=0) for part in (ONE[:3], ONE[3:], "")), piece("a", TWO, index=1)],
            id="name in every piece",
        ),
    ],
)
async def test_calls_are_told_apart_however_they_are_numbered(chat, stream):
    first = await chat.ask(pieces(*stream))
    assert calls_in(first) == [("a", {"n": 1}), ("a", {"n": 2})]
    second = await chat.step()
    assert len({call.id for call in first.calls + second.calls}) == 4


async def test_a_name_may_arrive_in_pieces(chat):
    reply = await chat.ask(pieces(piece("write", index=0, id="x"), piece("_file", index=0), piece(None, ONE, index=0)))
    assert calls_in(reply) == [("write_file", {"n": 1})]


async def test_broken_characters_are_mended(chat):
    halves = [chunk({"content": "\ud83d"}), chunk({"content": "\ude00 \ud800"})]
    reply = await chat.ask(Turn(events=[*halves, chunk({"tool_calls": [piece("a", '{"s": "\\udc00"}')]}), "[DONE]"]))
    assert reply.text == "😀 \ufffd" and reply.calls[0].arguments == {"s": "\ufffd"}
    msgspec.json.encode([reply, chat.heard])


async def test_line_separators_in_text_and_crlf_between_events(chat):
    event = json.dumps(chunk({"content": "a\u2028b\x85c"}, "stop"), ensure_ascii=False)
    assert (await chat.ask(Turn(events=f": hello\r\n\r\ndata:{event}\r\n\r\n".encode()))).text == "a\u2028b\x85c"


async def test_text_that_cannot_be_encoded_is_still_sent(talk):
    talk.begin(Turn("Fine.")).messages.append(UserMessage(text="caf\udce9"))
    await talk.step()
    assert "caf\ufffd" in talk.sent.text


async def test_reasoning_goes_back_to_its_own_model_alone(talk):
    reply = await talk.ask(THOUGHTFUL)
    talk.messages[1] = msgspec.json.decode(msgspec.json.encode(reply), type=Reply)
    await talk.step()
    assert THOUGHTFUL.reasoning in talk.sent.text
    talk.connect(model={"id": "another"})
    await talk.step()
    assert THOUGHTFUL.reasoning not in talk.sent.text and THOUGHTFUL.text in talk.sent.text


@pytest.mark.parametrize("order", list(permutations(["chat", "responses", "messages"])), ids="-".join)
async def test_a_conversation_moves_between_apis(chat, order):
    chat.begin(THOUGHTFUL)
    for api in [*order, order[0]]:
        chat.connect(api)
        await chat.step()
    assert chat.sent.results == ["ok"] * 6
    assert chat.sent.text.count(THOUGHTFUL.reasoning) == 1


async def test_gemini_and_openrouter_get_their_signatures_back(chat):
    extra = {"google": {"thought_signature": "abc"}}
    details = [
        {"type": "reasoning.text", "index": 0, **part} for part in ({"text": "a"}, {"text": "b"}, {"signature": "s"})
    ]
    events = [chunk({"reasoning": part.get("text"), "reasoning_details": [part]}) for part in details]
    await chat.ask(Turn(events=[*events, chunk({"tool_calls": [piece("a", extra_content=extra)]}, "stop")]))
    await chat.step()
    message = chat.sent.body["messages"][2]
    assert message["tool_calls"][0]["extra_content"] == extra
    assert message["reasoning_details"] == [{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}]
    assert message["reasoning"] == "ab" and "reasoning_content" not in message


@pytest.mark.parametrize(
    ("base_url", "stand_in"),
    [
        ("https://api.deepseek.com", '"reasoning_content": " "'),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "skip_thought_signature_validator"),
    ],
)
async def test_providers_that_insist_on_reasoning_get_a_stand_in_for_another_models(chat, base_url, stand_in):
    await chat.ask(THOUGHTFUL)
    model = resolve_model(Config(providers={"strict": {"base_url": base_url}}), {}, "m")
    body = json.dumps(request_body(model, ModelRequest("", chat.messages)))
    assert stand_in in body and THOUGHTFUL.reasoning not in body


async def test_responses_keeps_the_phase_of_each_message(talk_in):
    talk = talk_in("responses")
    item = {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "Looking."}]}
    unstored = {"type": "reasoning", "id": "rs_1", "summary": []}
    done = [{"type": "response.output_item.done", "item": each} for each in (unstored, item)]
    reply = await talk.ask(Turn(events=[*done, {"type": "response.completed", "response": {"output": []}}]))
    await talk.step()
    assert reply.text == "Looking." and talk.sent.body["input"][1]["phase"] == "commentary"


async def test_each_request_begins_with_the_one_before(talk):
    talk.begin(THOUGHTFUL, Turn("Next."), use("write_file", z=1, a=2))
    for _ in range(4):
        await talk.step()
    texts = [seen.text.replace(', "cache_control": {"type": "ephemeral"}', "") for seen in talk.script.seen]
    for earlier, later in pairwise(texts):
        assert later.startswith(earlier.partition('], "model"')[0])


async def test_anthropic_cache_marks(talk_in):
    def marked(body):
        assert "cache_control" in body["system"][-1]
        return [number for number, turn in enumerate(body["messages"]) if "cache_control" in turn["content"][-1]]

    talk, summaries = talk_in("messages"), []
    talk.server.side["summary"] = lambda seen: summaries.append(seen.body) or Turn("In short.")
    talk.begin(THOUGHTFUL)
    for purpose in ("step", "step", "step", "summary"):
        await talk.step(purpose)
    assert [marked(seen.body) for seen in talk.script.seen] == [[0], [0, 2], [2, 4]]
    assert marked(summaries[0]) == [4]


def body_for(name, *texts, **provider):
    config = Config(providers={name.partition(":")[0]: {"key_variable": "KEY", **provider}})
    request = ModelRequest("", [UserMessage(text=text) for text in texts], [ToolSpec("a", "", {})])
    return request_body(resolve_model(config, {"KEY": "dummy"}, name), request)


def test_openai_gets_a_cache_key_for_each_conversation():
    first, later, other = (body_for("openai:m", *texts)["prompt_cache_key"] for texts in ("a", "ab", "b"))
    assert first == later != other
    assert "prompt_cache_key" not in body_for("own:m", "a", base_url="http://127.0.0.1:1", api="responses")


def test_anthropic_is_asked_to_stream_long_arguments():
    assert body_for("anthropic:m", "a")["tools"][0]["eager_input_streaming"]
    assert "eager" not in str(body_for("own:m", "a", base_url="http://127.0.0.1:1", api="messages"))


def test_openrouter_is_asked_to_cache_for_claude_alone():
    bodies = [
        body_for(f"own:{maker}/m", "a", base_url="https://openrouter.ai/api/v1") for maker in ("anthropic", "qwen")
    ]
    assert ["cache_control" in body for body in bodies] == [True, False]


async def test_parameters_and_headers_are_sent(talk):
    own = {"id": "big", "parameters": {"temperature": 0.5, "max_tokens": 77}}
    talk.connect(model=own, parameters={"temperature": 1, "top_p": 0.9}, headers={"X-Team": "web"})
    await talk.ask(Turn("Hi"))
    assert talk.sent.body.items() >= {"model": "big", "temperature": 0.5, "top_p": 0.9, "max_tokens": 77}.items()
    assert talk.sent.headers["x-team"] == "web"
