"""The transcript on screen."""

from agent_view.views.log.entries import Entry, entries
from agent_view.views.log.repeats import gathered
from agent_view.views.log.transcript import MOST_HELD, PAGE
from sessions.events import UserMessage
from sessions.task import DiffStat
from tests.support.dashboard import dashboard
from tests.support.scripts import Turn, ask, finish, shell, together, use, write


def test_what_the_model_is_told_shows_as_its_heading_and_opens_to_the_rest():
    told = ["[Where you are]\nBranch: main", "[1] is still open\nFinish it"]
    shown = entries([UserMessage(text=text, source="reminder", seq=seq) for seq, text in enumerate(told, 1)])
    assert [(entry.text, entry.body) for entry in shown] == [("Where you are", told[0]), (told[1], told[1])]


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


async def test_what_lay_above_the_view_shows_when_it_is_scrolled_to_without_the_focus(project):
    project.done(Turn("The **first** thing", calls=write("a.txt").calls), Turn("- more\n" * 60, calls=finish().calls))
    async with dashboard(project) as user:
        await user.sees("• more", "Did the work")
        user.app.main.panes.detail.activity.view.scroll_home(animate=False)
        await user.sees("The first thing")


async def test_a_search_finds_what_only_the_saved_output_has(project):
    project.done(shell("seq -f 'a/(%g)' 30000"), finish())
    async with dashboard(project, (80, 24)) as user:
        await user.sees("Did the work")
        await user.press("a", "/", *"a/(1500")
        await user.sees("11 of 11", "a/(15009)")
        await user.press("down")
        await user.sees("1 of 11", "a/(1500)")
        await user.press("enter", "escape", ">")
        await user.sees("2 of 11", "a/(15000)")
        await user.press("/", *"A/")
        await user.sees("no match")


async def test_a_long_log_is_paged_and_searched(project):
    def look(n, m):
        if m in (7, 39):
            return use("search", pattern=f"needle-{n}-{m}-")
        # Two tools in turn, so that nothing folds. Neither starts a process.
        return use("shared_notes", key=f"hay-{n}-{m}") if m % 2 else use("read_file", path=f"hay-{n}-{m}")

    batches = [together(*(look(n, m) for m in range(40))) for n in range(14)]
    writes = [write(f"{n}.txt") for n in range(14)]
    script = project.model.script(
        *(turn for pair in zip(batches, writes, strict=True) for turn in pair), ask("The end?")
    )
    task = project.rest(project.start(script), "needs_input")
    assert project.client.events(task.id, last=1)[0].seq > MOST_HELD + PAGE
    async with dashboard(project) as user:
        held = user.app.main.panes.detail.activity.view
        await user.sees("The end?", "needle-13-39-")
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
        await user.sees("needle-13-39-", "Write an answer")


def folded(*steps):
    """Each step is a label, a subject and an outcome. Gives the lines that show, with their counts."""
    entries = [
        Entry(key=str(n), label=label, text=text, outcome=outcome, call_id=None if label == "think" else str(n))
        for n, (label, text, outcome) in enumerate(steps)
    ]
    return [(entry.text, entry.outcome, len(entry.repeats)) for entry in gathered(entries) if not entry.heading]


def test_repeats_fold_but_never_over_a_failure_or_another_command():
    passes, fails, thinks = ("shell", "make", "ok"), ("shell", "make", "failed"), ("think", "Hm.", "")
    assert folded(*[passes, thinks] * 80) == [("make", "ok", 80), ("Hm.", "", 0)]
    assert folded(*[passes] * 3, fails, passes, passes, *[fails] * 4, ("shell", "make", "open")) == [
        ("make", "ok", 3),
        ("make", "failed", 0),
        *[("make", "ok", 0)] * 2,
        ("make", "failed", 4),
        ("make", "open", 0),
    ]
    assert folded(*(("read", name, "ok") for name in "abca")) == [("a, b, c", "ok", 4)]
    assert len(folded(*(("read", name, "failed") for name in "abc"))) == 3
    assert len(folded(*(("shell", name, "ok") for name in "abc"))) == 3


def test_folded_edits_add_up():
    edits = [Entry(key=name, label="edit", text=name, call_id=name, changes=DiffStat(1, 2, 1)) for name in "abc"]
    assert gathered(edits)[0].changes == DiffStat(3, 6, 3)


async def test_more_repeats_than_are_usually_held_take_one_line_that_opens_and_is_searched(project):
    project.commit({f"needle-{n}-{m}-": "x\n" for n in range(6) for m in range(100)})
    batches = [together(*(use("read_file", path=f"needle-{n}-{m}-") for m in range(100))) for n in range(6)]
    script = project.model.script(*batches, ask("The end?"))
    project.rest(project.start(script), "needs_input")
    async with dashboard(project) as user:
        await user.sees(f"❯ {script.prompt}", "×600 ✓", "The end?")
        assert user.screen.count("▸ read") == 1
        await user.click("▸ read")
        await user.sees("▾ read", "  ▸ read     needle-0-5-")
        await user.press("enter")
        await user.no_longer_sees("  ▸ read     needle-0-5-")
        await user.press("slash", *"needle-3-7-", "enter")
        await user.sees("1 of 1", "▾ read     needle-3-7-", "▸ read     needle-3-6-")
