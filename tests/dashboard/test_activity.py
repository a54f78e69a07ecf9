"""The transcript on screen."""

from agent_view.tui.panes.activity.transcript import MOST_HELD
from tests.support.dashboard import dashboard
from tests.support.scripts import Turn, ask, finish, shell, together, use, write


async def test_lines_open_to_their_output_and_can_be_copied(project):
    thinking = Turn(
        reasoning="First thought.\n\n" + "More. " * 30 + "Last thought.", calls=write("a.txt", "teal\n").calls
    )
    project.done(thinking, shell("echo $((6 * 7))th; exit 3"), finish())
    async with dashboard(project) as user:
        await user.sees("exit 3 ✗")
        assert not any(folded in user.screen for folded in ("42th", "+teal", "Last thought"))
        await user.click("▸ shell")
        await user.sees("42th")
        await user.press("y")
        assert "42th" in user.app.clipboard
        await user.press("k", "enter", "k", "enter")
        await user.sees("+teal", "Last thought")


async def test_output_shows_live_and_a_stopped_call_says_so(project):
    gate = project.folder / "gate"
    project.start(
        project.model.script(shell(f"until test -e {gate}; do sleep 0.1; done; echo $((6 * 7))th; sleep 600"))
    )
    async with dashboard(project) as user:
        await user.sees("▸ shell")
        gate.touch()
        await user.sees("42th")
        await user.press("s")
        await user.sees("Stopped", "Resume")
        await user.no_longer_sees("42th")


async def test_a_reply_shows_while_it_streams(project):
    project.start(project.model.script(Turn("**word** " * 5000, pause=0.05)))
    async with dashboard(project) as user:
        await user.sees("word word word")


async def test_a_long_log_is_paged_and_searched(project):
    batches = [together(*(use("search", pattern=f"needle-{n}-{m}-") for m in range(40))) for n in range(16)]
    writes = [write(f"{n}.txt") for n in range(16)]
    script = project.model.script(
        *(turn for pair in zip(batches, writes, strict=True) for turn in pair), ask("The end?")
    )
    project.rest(project.start(script), "needs_input")
    async with dashboard(project) as user:
        held = user.app.main.panes.detail.activity.view
        await user.sees("The end?", "needle-15-39-")
        await user.press("a", "slash", *"needle-1-7-", "enter")
        await user.sees("1 of 1", "▾ search   needle-1-7-")
        await user.press("escape", "home")
        await user.sees(f"❯ {script.prompt}")
        while "Write an answer" not in user.screen:
            await user.press("pagedown")
            assert len(held.transcript.events) <= MOST_HELD
        await user.press("home")
        await user.sees(f"❯ {script.prompt}")
        await user.press("end")
        await user.sees("needle-15-39-", "Write an answer")
