"""Any log, cut at any event, must make a request that each provider would accept."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sessions.agent.conversation import Conversation, in_force
from sessions.config import Config, ModelConfig
from sessions.events import Compacted, Reply, Rewound, StateChanged, ToolCall, ToolResult, ToolStarted, UserMessage
from sessions.providers.apis import request_body
from sessions.providers.catalog import resolve_model
from sessions.providers.request import ModelRequest, ToolSpec
from tests.support.wire_rules import check

TOOLS = [ToolSpec("shell", "Run it", {"type": "object", "properties": {}})]
MODELS = [
    resolve_model(Config(models={"m": ModelConfig(api=api)}), {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}, "m")
    for api in ("chat", "responses", "messages")
]
texts = st.sampled_from(["", " ", "words", "x" * 500])


def loaded(log):
    conversation = Conversation(Path("outputs"))
    conversation.extend(in_force(reversed(log)))
    return conversation


@st.composite
def logs(draw):
    log = [UserMessage(text="The objective", seq=1)]
    for move in draw(st.lists(st.sampled_from("rrrtttsubcpwxe"), max_size=25)):
        now = loaded(log)
        waiting = now.latest.unanswered if now.latest else []
        kept_from = draw(st.sampled_from([exchange.head.seq for exchange in now.exchanges[1:]] + [len(log) + 1]))
        calls = tuple(ToolCall(f"call_{len(log)}_{number}", "shell", {}) for number in range(draw(st.integers(0, 3))))
        event = {
            "r": Reply(text=draw(texts), reasoning=draw(texts), calls=calls),
            "e": Reply(calls=calls, explorer="call/1"),
            "t": waiting and ToolResult(call_id=waiting[0].id, text=draw(texts), ok=draw(st.booleans())),
            "s": waiting and ToolStarted(call_id=waiting[0].id),
            "u": UserMessage(text="More"),
            "b": UserMessage(text="The Goal", source="briefing"),
            "c": Compacted(tier="summary", kept_from=kept_from, text="The objective, and a summary"),
            "p": Compacted(tier="pointers", kept_from=kept_from),
            "w": Rewound(checkpoint=1, upto=draw(st.integers(1, len(log)))),
            "x": StateChanged(state="stopped"),
        }[move]
        log += [replace(event, seq=len(log) + 1)] if event else []
    return log


@given(logs())
def test_any_log_cut_anywhere_is_a_valid_request_for_each_api(log):
    for end in range(1, len(log) + 1):
        messages = [*loaded(log[:end]).messages(), UserMessage(text="Go on", source="briefing")]
        for model in MODELS:
            check(model.api, request_body(model, ModelRequest("System", messages, TOOLS)))


@given(logs())
def test_a_resumed_conversation_is_the_one_that_was_left(log):
    log = log[: next((event.seq - 1 for event in log if isinstance(event, Rewound)), len(log))]
    live = Conversation(Path("outputs"))
    live.extend(log)
    assert loaded(log).messages() == live.messages()


@given(logs(), st.data())
def test_a_rewind_returns_to_the_conversation_as_it_was(log, data):
    upto = data.draw(st.integers(1, len(log)))
    rewound = [*log, Rewound(checkpoint=1, upto=upto, seq=len(log) + 1)]
    assert loaded(rewound).messages() == loaded(log[:upto]).messages()
