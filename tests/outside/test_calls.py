"""A command and its end, in the shape that each real agent gives them."""

from pathlib import Path

import pytest
from acp import schema

from sessions.agent.outside.calls import OutsideCall


def text(words):
    return [{"type": "content", "content": {"type": "text", "text": words}}]


SHAPES = {
    "claude": [
        {"title": "Terminal", "rawInput": {}},
        {"rawInput": {"command": "make"}},
        {"status": "failed", "rawOutput": "Exit code 2\nno", "content": text("```\nExit code 2\nno\n```")},
    ],
    "codex": [
        {"title": "make", "status": "in_progress", "rawInput": {"command": "make"}},
        {"_meta": {"terminal_output_delta": {"data": "n"}}},
        {"status": "failed", "_meta": {"terminal_output_delta": {"data": "o"}, "terminal_exit": {"exit_code": 2}}},
    ],
    "gemini": [
        {"title": "make", "status": "in_progress"},
        {"status": "completed", "content": text("Output: no\nExit Code: 2\nProcess Group PGID: 39")},
    ],
    "opencode": [
        {"title": "bash", "rawInput": {"cwd": "/"}},
        {"status": "in_progress", "rawInput": {"command": "make"}},
        {"status": "completed", "content": text("no"), "rawOutput": {"metadata": {"exit": 2}}},
    ],
}


@pytest.mark.parametrize("agent", SHAPES)
def test_it_is_logged_by_name_and_has_its_exit_status(agent):
    call, logged = OutsideCall(Path("/"), kind="execute"), []
    for update in SHAPES[agent]:
        call.absorb(schema.ToolCallUpdate.model_validate({"toolCallId": "1", **update}))
        logged += [call.as_logged().arguments] if call.is_known else []
    assert (logged[0], call.outcome) == ({"command": "make"}, ("no", 2))
