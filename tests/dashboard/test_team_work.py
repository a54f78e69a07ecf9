"""A real team, from the composer to its one merge."""

from tests.support.asking_team import asking_team
from tests.support.dashboard import dashboard


async def test_a_lead_is_started_answered_and_merged_once(project, monkeypatch):
    async with dashboard(project) as user:
        rung = []
        monkeypatch.setattr(user.app, "bell", lambda: rung.append(True))
        await user.press("n")
        await user.paste(asking_team(project).prompt)
        await user.press("ctrl+o")
        await user.sees("Lead")
        next(field for field in user.app.screen.query("Select") if field.name == "lead").focus()
        await user.press("enter", "down", "enter")
        await user.sees("leads a team")
        user.app.screen.editor.take_focus()
        await user.press("enter")

        await user.sees("! ▸ ", "› side", "NEEDS YOU 1", "Message from base", "after side")
        await user.press("full_stop")
        await user.sees("Which side?")
        await user.press("1")
        await user.sees("TO REVIEW 1")
        assert len(rung) == 2  # for the question, and for the whole
        await user.press("left", "m")
        await user.sees("Squash")
        await user.press("y")
        await user.is_told("Merged")
        assert all((project.repo / name).exists() for name in ("base", "side", "top"))


async def test_stopping_or_discarding_a_lead_names_its_parts_first(project):
    lead = project.rest(project.start(asking_team(project), lead=True), "running")
    async with dashboard(project) as user:
        await user.press("j", "s")
        await user.sees("Its open parts are stopped with it: side, top.")
        await user.press("escape", "s", "y")
        await user.sees("STOPPED 1")
        await user.no_longer_sees("NEEDS YOU")
        await user.press("x")
        await user.sees("Its open parts are discarded with it: side, top.", "y Discard")
        await user.press("y")
        await user.until(lambda: all(task.closed for task in user.app.main.list.tasks.values()))
        assert project.client.task(lead.id).state == "discarded"
