"""What goes back to a model of its own replies: its call ids, and the reasoning that it will still take."""

from dataclasses import replace

import msgspec
import pytest

from sessions.events import Compacted, UserMessage
from sessions.providers.models import Models
from sessions.providers.request import ModelError
from tests.support.scripts import Turn, finish, shell, together, write
from tests.support.wire_streams import chunk, events_for

CLAUDE = {"id": "claude-sonnet-5-5"}


def thought(text):
    return Turn(calls=write("a").calls, reasoning=text)


async def test_the_servers_ids_go_back_to_it_alone(talk):
    reply = await talk.ask(replace(write("a"), call_ids=("functions.write_file:0",)), Turn("Done."))
    await talk.step()
    assert talk.sent.text.count("functions.write_file:0") == 2
    talk.connect(model={"id": "another"})
    await talk.step()
    assert "functions." not in talk.sent.text and talk.sent.text.count(reply.calls[0].id) == 2


async def test_ids_that_the_server_repeats_are_sent_once(talk):
    talk.begin(replace(together(write("a"), write("b")), call_ids=("call_0", "call_0")))
    replies = [await talk.step() for _ in range(3)]
    assert len({call.id for reply in replies for call in reply.calls}) == 6
    assert talk.sent.text.count('"call_0"') == 2 and talk.sent.results == ["ok"] * 4


async def test_kimis_ids_keep_their_form_when_each_reply_counts_from_nought(chat):
    chat.connect(model={"id": "kimi-k2"})
    chat.begin(replace(write("a"), call_ids=("functions.write_file:0",)))
    chat.server.issued.add("functions.write_file:1")
    for _ in range(3):
        await chat.step()
    assert chat.sent.body["messages"][-1]["tool_call_id"] == "functions.write_file:1"


async def test_a_signature_goes_back_with_the_call_that_it_names(chat):
    signed = chunk({"reasoning_details": [{"type": "reasoning.encrypted", "data": "SIG", "id": "tool_7"}]})
    chat.begin(Turn(events=[signed, *events_for("chat", replace(write("a"), call_ids=("tool_7",)), 1)]))
    for _ in range(3):
        await chat.step()
    assert chat.sent.text.count("SIG") == 2 and chat.sent.body["messages"][2]["tool_calls"][0]["id"] == "tool_7"


@pytest.mark.parametrize("api", ["responses", "messages"])
async def test_reasoning_that_the_first_release_stored_still_goes_back(talk_in, api):
    talk = talk_in(api)
    reply = await talk.ask(thought("Long ago"))
    talk.messages[1] = msgspec.structs.replace(reply, native=reply.native["parts"])
    await talk.step()
    assert "Long ago" in talk.sent.text


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, "'messages.2' : property 'reasoning_content' is unsupported"),
        (400, "messages.2.reasoning_content: Extra inputs are not permitted"),
        (400, "Extra inputs are not permitted, field: 'messages[2].reasoning'"),
        (422, {"detail": [{"loc": ["assistant", "reasoning_content"], "msg": "Extra inputs are not permitted"}]}),
    ],
)
async def test_a_server_that_will_not_take_its_reasoning_back_refuses_only_once(chat, status, error):
    answer = replace(thought("Hm."), call_ids=("its-own",))
    chat.begin(lambda seen: Turn(status=status, error=error) if "Hm." in seen.text else answer)
    for _ in range(4):
        await chat.step()
    assert ["Hm." in seen.text for seen in chat.script.seen] == [False, True, False, False, False]
    assert "its-own" in chat.sent.text


async def test_mistrals_thinking_is_read_from_a_list_and_goes_back_in_one(chat):
    chat.connect(model={"id": "magistral-medium"})
    thinking = [{"type": "thinking", "thinking": [{"type": "text", "text": word}]} for word in ("Let me ", "see")]
    contents = [thinking[:1], [thinking[1], {"type": "text", "text": "I will "}], [{"type": "reference"}], "write."]
    reply = await chat.ask(
        Turn(events=[*(chunk({"content": c}) for c in contents), *events_for("chat", write("a"), 1)])
    )
    assert (reply.reasoning, reply.text) == ("Let me see", "I will write.")
    chat.messages.append(UserMessage(text="A word straight after the result."))
    await chat.step()
    assert chat.sent.body["messages"][2]["content"] == [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Let me see"}]},
        {"type": "text", "text": "I will write."},
    ]


@pytest.mark.parametrize(
    ("model_id", "asked", "sent"),
    [
        ("claude-sonnet-5-5", None, {"type": "adaptive", "display": "summarized"}),
        ("us.anthropic.claude-opus-5", None, {"type": "adaptive", "display": "summarized"}),
        ("claude-opus-4-8", None, None),
        ("claude-opus-4-8", {"type": "adaptive"}, {"type": "adaptive", "display": "summarized"}),
        ("claude-haiku-4-5-20251001", None, None),
        ("claude-opus-4-20250514", {"type": "enabled"}, {"type": "enabled"}),
        ("claude-sonnet-5-5", {"type": "between_tools"}, {"type": "between_tools"}),
        ("claude-opus-5", {"type": "adaptive", "display": "omitted"}, {"type": "adaptive", "display": "omitted"}),
        ("kimi-k2", None, None),
    ],
)
async def test_claude_is_asked_to_show_the_thinking_that_it_does(talk_in, model_id, asked, sent):
    talk = talk_in("messages")
    talk.connect(model={"id": model_id, "parameters": {"thinking": asked} if asked else {}})
    await talk.ask(Turn("Hi"))
    assert talk.sent.body.get("thinking") == sent


@pytest.mark.parametrize("inside", [True, False])
async def test_pings_are_progress_only_inside_a_thinking_block(talk_in, inside):
    talk = talk_in("messages")
    talk.connect(silence_seconds=1)
    events = events_for("messages", Turn("Done.", reasoning="Hm"), 1)
    at = [event["type"] for event in events].index("content_block_stop") + (not inside)
    turn = Turn(events=[*events[:at], *[{"type": "ping"}] * 30, *events[at:]], pause=0.05)
    if inside:
        assert (await talk.ask(turn, attempts=1)).text == "Done."
    else:
        with pytest.raises(ModelError, match="fell silent"):
            await talk.ask(turn, attempts=1)


@pytest.mark.parametrize("change", ["summary", "pointer"])
async def test_thinking_from_before_a_compaction_is_dropped_unasked_even_after_a_restart(talk_in, change):
    talk = talk_in("messages")
    talk.connect(model=CLAUDE)
    talk.begin(thought("First"), thought("Second"), thought("Third"), thought("Fourth"))
    assert [(await talk.step()).reasoning for _ in range(2)] == ["First", "Second"]
    if change == "summary":
        talk.messages[:3] = [UserMessage(text=f"In short: {talk.script.prompt}")]
    else:
        talk.messages[2] = msgspec.structs.replace(talk.messages[2], text="[Moved]")
    await talk.step()
    talk.models = Models()
    await talk.step()
    await talk.models.close()
    assert [word in talk.sent.text for word in ("First", "Second", "Third")] == [change == "pointer", False, True]
    assert not talk.server.rejected


def test_a_task_on_claude_compacts_without_a_refusal_and_goes_on_thinking(project):
    project.configure('context_window = 12000\n[models.scripted]\nid = "claude-sonnet-5-5"\nprovider = "anthropic"')
    project.env["ANTHROPIC_BASE_URL"] = project.model.url
    steps = [replace(shell(f"seq {number} 600"), reasoning=f"Thought {number}.") for number in range(20)]
    script = project.model.script(*steps, finish())
    assert project.events(project.rest(project.start(script)), Compacted) and not project.model.rejected
    assert sum(f"Thought {number}." in seen.text for number, seen in enumerate(script.seen[1:])) >= 15


async def test_other_models_keep_their_thinking_through_a_compaction(talk_in):
    talk = talk_in("messages")
    await talk.ask(thought("First"))
    talk.messages[0] = UserMessage(text=f"In short: {talk.script.prompt}")
    await talk.step()
    assert "First" in talk.sent.text
