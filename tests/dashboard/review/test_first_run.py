"""The set-up screen, for someone who has an agent and no key."""

from agent_view.tui.dialogs.setup import SetupDialog


async def test_from_a_missing_adapter_through_a_log_in_to_a_saved_agent(machine, lone, opened):
    machine.install("claude")
    async with opened(SetupDialog(lone.client), size=(80, 18)) as user:
        await user.sees("needs an adapter", "npm install --global @agentclientprotocol/claude-agent-acp")
        await user.press("enter")
        await user.sees("choose it again")
        machine.install("claude-agent-acp", "logged_out")
        await user.press("enter")
        await user.sees("claude needs a log-in", "/login")
        assert lone.client.settings().agent is None
        machine.install("claude-agent-acp", "logged_in")
        await user.press("enter")
        assert await user.answer() == "saved"
    assert lone.client.settings().agent == "claude"


async def test_a_log_in_that_cannot_be_known_is_explained_before_saving(machine, lone, opened):
    machine.install("opencode")
    async with opened(SetupDialog(lone.client)) as user:
        await user.sees("with its own log-in")
        await user.press("enter")
        await user.sees("Use opencode?", "does not say")
        await user.press("escape")
        await user.sees("Try the demo")
        assert lone.client.settings().agent is None
        await user.press("enter")
        await user.sees("Use opencode?")
        await user.press("y")
        assert await user.answer() == "saved"
    assert lone.client.settings().agent == "opencode"
