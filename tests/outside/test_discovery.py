"""Agents are found, tried and offered with no configuration."""

from pathlib import Path

import pytest

from sessions.agent.outside.catalog import missing_adapters
from sessions.config import AgentConfig, Config
from sessions.errors import NoModelError
from sessions.supervisor.commands.agent_offers import model_or_offer
from tests.support.installed_agents import Machine
from tests.support.project import KEY, is_running

INSTALL_CODEX = "npm install --global @agentclientprotocol/codex-acp"


@pytest.fixture
def machine(project):
    project.client.tasks()  # so that the shared supervisor does not start with this machine's PATH
    return Machine(project)


def workers(project):
    return [finding for finding in project.client.doctor() if finding.subject in ("model", "agent")]


def test_doctor_has_a_line_for_each_agent_and_offers_the_one_that_works(machine, project):
    machine.install("claude-agent-acp", "logged_out")
    machine.install("gemini")
    machine.install("opencode")
    machine.install("codex")
    project.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    model, claude, gemini, opencode, codex = found = workers(project)
    assert [finding.level for finding in found] == ["warning", "warning", "ok", "warning", "warning"]
    assert "`--agent gemini`" in model.text and f'`agent = "gemini"` at the top of {project.home}' in model.text
    assert claude.text.startswith("claude needs a log-in") and "/login" in claude.text
    assert gemini.text == "gemini starts, and has a log-in."
    assert "does not say whether it is logged in" in opencode.text and "lab/free" in opencode.text
    assert INSTALL_CODEX in codex.text and not machine.noted("codex")
    assert INSTALL_CODEX in project.cli("doctor").stdout


def test_with_nothing_that_works_the_model_is_an_error(machine, project):
    (model,) = workers(project)
    assert model.level == "error" and "--agent" not in model.text
    machine.install("codex")
    model, _ = workers(project)
    assert model.level == "error" and "`--agent codex`" in model.text


def test_only_the_default_agents_trouble_is_an_error(machine, project):
    machine.install("claude-agent-acp", "logged_out")
    machine.install("codex-acp", "refusing")
    project.configure('agent = "codex"\n[agents.gone]\ncommand = ["gone"]')
    codex, claude, gone = workers(project)
    assert (codex.level, claude.level, gone.level) == ("error", "warning", "warning")
    assert codex.text == "codex needs a log-in (No key). Run `codex login` in a terminal."
    assert "mend [agents.gone]" in gone.text
    project.configure('agent = "clod"')
    assert "no agent named 'clod'" in project.cli("doctor", status=1).stdout


def test_doctor_says_when_gemini_does_not_trust_the_checkout(machine, project):
    machine.install("gemini")
    _, gemini = workers(project)
    assert gemini.level == "warning" and f"does not trust {project.repo}" in gemini.text
    assert (
        "trust"
        not in project.cli("doctor", cwd=project.folder / "user").stdout.split("gemini starts")[1].split("\n")[0]
    )


def test_claudes_token_counts_though_its_adapter_denies_it(machine, project):
    machine.install("claude-agent-acp", "logged_out")
    (project.folder / "user/.claude").mkdir()
    (project.folder / "user/.claude/settings.json").write_text('{"env": {"ANTHROPIC_AUTH_TOKEN": "dummy"}}')
    assert project.client.try_agent("claude").text == "claude starts, and has a log-in (ANTHROPIC_AUTH_TOKEN)."


def test_a_trial_sends_no_prompt_gives_only_the_agents_own_keys_and_leaves_nothing(machine, project):
    machine.install("claude-agent-acp", "logged_in")
    project.env |= {"OPENAI_API_KEY": KEY, "COPY": KEY, "ANTHROPIC_API_KEY": "its-own"}
    found = project.client.try_agent("claude")
    assert (found.level, found.text) == ("ok", "claude starts, and has a log-in (Max plan).")
    noted = machine.noted("claude-agent-acp")
    assert noted["methods"] == ["initialize", "session/new"]
    assert noted["env"]["ANTHROPIC_API_KEY"] == "its-own" and KEY not in noted["env"].values()
    assert not Path(noted["folder"]).exists() and not any(map(is_running, noted["pids"]))


@pytest.mark.parametrize(
    ("manner", "said"),
    [
        ("crashing", "exited with status 1"),
        ("hanging", "gave no answer"),
        ("failing", "Bad settings"),
        ("garbled", "malformed"),
        ("newer", "ACP version 2"),
    ],
)
def test_an_agent_that_cannot_start_is_explained_and_ended(machine, project, manner, said):
    machine.install("mine", manner)
    project.configure(f'[agents.mine]\ncommand = ["mine"]\nsilence_minutes = {0.01 if manner == "hanging" else 1}')
    found = project.client.try_agent("mine")
    assert found.level == "error" and said in found.text and "[agents.mine]" in found.text
    assert not any(map(is_running, (machine.noted("mine") or {"pids": []})["pids"]))


def test_a_crash_shows_its_last_words_without_the_key(machine, project):
    machine.install("claude-agent-acp", "crashing")
    project.env["ANTHROPIC_API_KEY"] = KEY
    found = project.client.try_agent("claude")
    assert found.output.strip() == "Cannot use [hidden]" and "npm install" in found.text
    (machine.bin / "claude-agent-acp").write_text("#!/no/such/node\n")
    assert "claude cannot start" in project.client.try_agent("claude").text


def test_the_settings_name_agents_and_adapters_and_start_nothing(machine, project):
    for program in ("claude", "claude-agent-acp", "codex"):
        machine.install(program)
    project.configure('agent = "claude"')
    settings = project.client.settings()
    assert (settings.agents, settings.missing_adapters) == (("claude",), {"codex": INSTALL_CODEX})
    assert settings.problem is None and not machine.noted("claude-agent-acp")
    assert not missing_adapters(Config(agents={"codex": AgentConfig(command=("wrapper",))}), project.env)


def test_with_no_model_the_refusal_offers_what_is_installed(machine, project):
    def refusal(model=None):
        with pytest.raises(NoModelError) as raised:
            model_or_offer(Config(), project.env, model)
        return str(raised.value)

    assert "--agent" not in refusal()
    machine.install("codex")
    assert INSTALL_CODEX in refusal() and "`--agent codex`" in refusal()
    machine.install("gemini")
    assert refusal().startswith("No model is set up. Tasks can run on an agent instead: gemini.")
    assert "--agent" not in refusal("gpt-5.4")
