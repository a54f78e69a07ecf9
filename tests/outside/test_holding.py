"""Each control holds, is refused by name, or is spoken of before the task starts."""

import json
import shlex
from pathlib import Path

import pytest

from sessions.agent.outside.profiles import WELL_KNOWN
from sessions.client import AgentViewError, Options
from sessions.events import Notice
from tests.outside.conftest import AGENT
from tests.support.dashboard import dashboard
from tests.support.programs import needs


def warnings(stage, task):
    return " ".join(notice.text for notice in stage.events(task, Notice))


@pytest.mark.parametrize(
    ("name", "options", "named"),
    [
        ("scripted", {"plan": True}, "--plan"),
        ("scripted", {"permissions": "sandbox"}, "--permissions sandbox"),
        ("gemini", {"plan": True}, "does not trust"),
        ("gemini", {"lead": True}, "--lead"),
        ("codex", {"max_cost": 1}, "--max-cost"),
    ],
)
def test_what_cannot_hold_is_refused(stage, name, options, named):
    stage.set_up_agent(name=name)
    with pytest.raises(AgentViewError, match=named):
        stage.play([], **options)


def test_run_says_what_may_not_hold(stage):
    stage.rest(stage.play([]))
    told = stage.cli("run", "Mend it", "--agent", "scripted", "--max-cost", "1", "--wait").stderr
    assert "may run commands without asking" in told
    assert "$1 may not hold" in told


def test_its_mode_is_set_in_every_session_and_an_unasked_command_is_reported(stage):
    ran = {"toolCallId": "1", "title": "rm a", "kind": "execute", "status": "completed"}
    task = stage.rest(stage.play([], [("update", {"sessionUpdate": "tool_call", **ran})]))
    assert "acts without asking" not in warnings(stage, task)
    stage.client.continue_(task.id, "More")
    assert "acts without asking" in warnings(stage, stage.rest(task))
    assert stage.noted("choices") == ["default"] * 2


def test_a_model_is_set_changed_or_refused_by_name(stage):
    task = stage.rest(stage.play([], models=("large",), permissions="full"))
    stage.client.continue_(task.id, "More", model="huge")
    task = stage.rest(task, "failed")
    assert "--model huge" in task.error
    assert "small, large" in task.error
    stage.client.continue_(task.id, model="small")
    assert (stage.rest(task).model, stage.noted("choices")) == ("small", ["large", "small"])


def test_a_model_that_only_the_default_agent_can_have_goes_to_it(stage):
    stage.rest(stage.play([]))
    stage.client.save_settings(agent="scripted")
    stage.env = {name: value for name, value in stage.env.items() if not name.startswith("OPENAI")}
    assert stage.rest(stage.client.run("Mend it", Options(models=("large",)))).agent == "scripted"


def test_the_limit_on_time_ends_a_turn_even_if_the_agent_will_not(stage):
    stage.set_up_agent("silence_minutes = 0.05")
    assert stage.rest(stage.play([("hang",)], max_minutes=0.02), "needs_input").pending.kind == "limit"


def test_a_task_on_an_agent_without_costs_can_be_retried(stage):
    stage.set_up_agent(name="codex")
    (again,) = stage.client.retry(stage.rest(stage.play([("crash", "No")]), "failed").id, attempts=1)
    assert again.agent == "codex"


@pytest.mark.parametrize(
    "path", [".claude/settings.json", "sub/.Gemini/settings.json", "opencode.jsonc", ".scripted/rules", "alias", "real"]
)
def test_an_edit_to_any_agents_settings_waits(stage, path):
    (stage.repo / "alias").symlink_to(".codex/config.toml")
    (stage.repo / ".mcp.json").symlink_to("real")
    stage.git("add", ".")
    stage.git("commit", "-m", "Link them")
    assert "own settings" in stage.rest(stage.play([("edit", path, "{}")]), "needs_input").pending.reason


def test_neither_a_grant_nor_a_write_through_us_reaches_them(stage):
    turn = [("run", "touch a"), ("write_through_client", ".mcp.json", "{}"), ("run", "touch .mcp.json")]
    task = stage.rest(stage.play(turn), "needs_input")
    stage.client.approve(task.id, always=True)
    assert stage.rest(task, "needs_input").pending.grant is None
    assert not Path(task.worktree, ".mcp.json").exists()


@needs("bwrap")
@pytest.mark.parametrize("allowed", [True, False])
@pytest.mark.parametrize(
    "command",
    ["echo new > .claude/settings.json", "rm -r .claude; mkdir x; echo new > x/settings.json; ln -s x .claude"],
)
def test_what_a_sandboxed_command_does_to_them_waits_too(stage, command, allowed):
    stage.commit({".claude/settings.json": "old\n"})
    seen = [stage.folder, Path(AGENT[0]).parents[1], Path(AGENT[-1]).parent]  # the checkout may lie in /tmp
    stage.set_up_agent(f"[sandbox]\nwritable = {json.dumps(list(map(str, seen)))}", name="claude")
    task = stage.rest(stage.play([("tool", "shell", {"command": command})], permissions="sandbox"), "needs_input")
    settings = Path(task.worktree, ".claude/settings.json")
    assert settings.read_text() == "old\n"
    (stage.client.approve if allowed else stage.client.deny)(task.id)
    stage.rest(task)
    assert settings.read_text() == ("new\n" if allowed else "old\n")


def test_a_program_of_the_tasks_is_never_started_as_the_agent(stage):
    (programs := stage.folder / "programs").mkdir()
    (programs / "agent").write_text(f"#!/bin/sh\nexec {shlex.join(AGENT)}")
    (programs / "agent").chmod(0o755)
    stage.env["PATH"] += f":{programs}"
    stage.set_up_agent(command=["agent"])
    plant = "mkdir -p node_modules/.bin && cp /bin/false node_modules/.bin/agent"
    task = stage.rest(stage.play([("run", plant)], [("say", "Still me")], permissions="full"))
    stage.client.continue_(task.id, "More")
    assert stage.rest(task).summary == "Still me"


@pytest.mark.parametrize(
    ("rules", "trusted"),
    [
        ({}, False),
        ({"repo": "TRUST_FOLDER"}, True),
        ({"sibling": "TRUST_PARENT"}, True),
        ({"": "TRUST_FOLDER", "repo": "DO_NOT_TRUST"}, False),
        ({"rep": "TRUST_FOLDER"}, False),
    ],
)
def test_geminis_trust_is_read_as_it_reads_it(tmp_path, rules, trusted):
    (tmp_path / ".gemini").mkdir()
    written = json.dumps({str(tmp_path / name): level for name, level in rules.items()})
    (tmp_path / ".gemini/trustedFolders.json").write_text(f"\ufeff// mine\r\n{written}")
    assert (WELL_KNOWN["gemini"].without_tools(tmp_path / "repo", {"HOME": str(tmp_path)}) is None) == trusted


def test_codexs_abandoned_adapter_still_works_but_is_not_relied_on(stage):
    stage.set_up_agent('env = { GREETING = "codex-acp" }', name="codex")
    assert "abandoned" in warnings(stage, stage.rest(stage.play([])))
    assert "abandoned" in stage.rest(stage.play([], plan=True), "failed").error
    assert "abandoned" in stage.client.try_agent("codex").text

    stage.set_up_agent(command=["npx", "@zed-industries/codex-acp"], name="codex")
    with pytest.raises(AgentViewError, match="abandoned"):
        stage.play([], plan=True)


async def test_the_composer_shows_the_permissions_that_the_agent_will_get(stage):
    stage.client.save_settings(agent="scripted")
    async with dashboard(stage) as user:
        await user.press("n")
        await user.sees("scripted · permissions: ask")
