"""The mouse in a diff, and comments whose lines have gone."""

from pathlib import Path

from textual import events

from agent_view.tui.panes.review.pane import DiffPane
from agent_view.tui.panes.review.view import DiffView
from tests.dashboard.review.test_reading import NUMBERED, at_cursor
from tests.support.scripts import finish, shell


def place(user, text):
    return next((line.index(text), y) for y, line in enumerate(user.screen.splitlines()) if text in line)


async def drag(user, start, end):
    """Pilot's own mouse never moves with a button down."""
    for kind, text in ((events.MouseDown, start), (events.MouseMove, end), (events.MouseUp, end)):
        user.app.post_message(kind(None, *place(user, text), 0, 0, 1, False, False, False))
        await user.pilot.pause()


async def test_the_mouse_acts_on_what_it_points_at(project, opened):
    project.commit({"a.txt": NUMBERED})
    task = project.done(shell("sed -i 's/line 30/LINE/' a.txt; echo pin > uv.lock"), finish())
    async with opened(pane := DiffPane(project.client), task, (80, 20)) as user:
        await user.sees("lock file")
        await user.pilot.click(offset=(40, 19))  # below the last row
        assert "+ pin" not in user.screen
        await drag(user, "▾", "line 28.")
        await drag(user, "line 28.", "line 31.")
        await user.press("enter")
        await user.sees("Comment on a.txt:28-31")
        await user.press("escape")
        await user.until(lambda: "Comment on" not in user.screen)
        await user.pilot.click(offset=place(user, "26 lines"))
        await user.sees("line 17.")
        pane.query_one(DiffView).scroll_to(y=3, animate=False, immediate=True, force=True)
        await user.until(lambda: "line 17." not in user.screen)
        await user.pilot.click(offset=place(user, "▾"))  # the name, which stays over the first line
        await user.until(lambda: "LINE" not in user.screen)
        await user.pilot.click(offset=place(user, "lock file"))
        await user.sees("+ pin")


async def test_a_comment_never_moves_to_a_lookalike_or_out_of_reach(project, opened):
    project.commit({"a.txt": NUMBERED.replace("line 80.", "pass")})
    script = project.model.script(shell("sed -i 's/line 30./pass/' a.txt; echo new > b.txt"), finish())
    task = project.rest(project.start(script))
    async with opened(pane := DiffPane(project.client), task, (80, 40)) as user:
        await user.sees("+ pass", "▎M a.txt")  # the list of files moves the rest down
        for line, text in (("+ pass", "Fill"), ("+ new", "Why")):
            await user.pilot.click(offset=place(user, line))
            assert line in at_cursor(user)
            await user.press("enter")
            await user.sees("Comment on")
            await user.press(*text, "enter")
            await user.sees(f"┃ {text}")
        file = Path(task.worktree, "a.txt")
        file.write_text(file.read_text().replace("pass", "filled", 1))
        Path(task.worktree, "b.txt").unlink()
        pane.reload()
        await user.until(lambda: "+ filled" in user.screen and "▾" in user.screen.splitlines()[1])
        assert "Fill (on line 30, which is not in this diff)" in user.screen
        await user.pilot.click(offset=place(user, "Why (on b.txt:1, which is not in this diff)"))
        await user.press("delete", "r")
        await user.sees("Send 1 comment", "a.txt:30")


async def test_a_new_mode_hides_nothing_else(project, opened):
    project.commit({"tool": "a\0b"})
    work = "printf 'c\\0d' > tool; chmod +x tool; echo hi > run; chmod +x run"
    async with opened(DiffPane(project.client), project.done(shell(work), finish())) as user:
        await user.sees("Mode 100644 → 100755. A binary file, modified.", "Executable.")
