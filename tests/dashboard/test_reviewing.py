"""Reviews and auto-merge, from the dashboard."""

from tests.support.dashboard import dashboard
from tests.support.reviews import finding, reviewer, submit
from tests.support.scripts import finish, write


async def test_findings_stand_on_their_lines_beside_the_users_comments(project):
    notes = (
        finding("[/x] list[int]", line=2, blocking=False),
        finding("Too far", line=99, blocking=False),
        finding("A caller", path="one.txt", blocking=False),
    )
    reviewer(project, submit(*notes))
    project.done(write("a.txt", "first\nsecond\nthird\n"), finish(), check="true")
    async with dashboard(project, (200, 45)) as user:
        await user.sees("verified")
        await user.command("Review")
        await user.sees("verified, reviewed", "3 findings, none blocking")
        await user.press("d")
        await user.sees("Reviewer: [/x] list[int]")
        await user.press("end", "k", "enter")
        await user.sees("Comment on a.txt:2")
        await user.press(*"Mine", "enter")
        await user.sees("┃ Mine")
        order = (
            "A caller (on one.txt:1, which",
            "Too far (on a.txt:99, which",
            "+ second",
            "list[int]",
            "Mine",
            "+ third",
        )
        places = [user.screen.index(text) for text in order]
        assert places == sorted(places)


async def test_the_composer_asks_for_both_and_a_key_turns_auto_merge_off(project):
    reviewer(project, submit(finding()))
    script = project.model.script(write("a.txt"), finish())
    async with dashboard(project) as user:
        await user.press("n")
        await user.paste(script.prompt)
        await user.press("ctrl+o", "tab", *"true")
        for field in user.app.screen.query("Select"):
            if field.name in ("review", "auto_merge"):
                field.focus()
                await user.press("enter", "down", "enter")
        await user.press("ctrl+o")
        await user.sees("review · auto-merge")
        await user.press("enter")
        await user.sees("Review blocks", "It did not land by itself")
        await user.command("Auto-merge")
        await user.is_told("Auto-merge is off")
    assert not project.client.tasks()[0].auto_merge
