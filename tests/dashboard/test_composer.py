"""Writing new tasks and messages."""

import pytest
from textual.geometry import Region

from agent_view.tui.support.draft import TaskDraft
from agent_view.tui.support.history import History
from agent_view.tui.widgets.completion import files_like
from sessions.client import AgentViewError, Options
from tests.support.dashboard import dashboard
from tests.support.pictures import picture
from tests.support.scripts import ask, finish, shell, write


async def test_a_long_paste_is_kept_whole_and_waits_for_enter(project):
    script = project.model.script(finish())
    lines = [script.prompt, *(f"line {n} @one" for n in range(200))]
    async with dashboard(project) as user:
        await user.sees("Hand a job to an agent")
        await user.press("n")
        await user.paste("\r".join(lines))
        await user.sees("line 199")
        assert not project.client.tasks()
        await user.press("ctrl+j", *"end", "enter")
        await user.sees("nothing to land")
    assert project.client.tasks()[0].goal.objective == "\n".join([*lines, "end"])


async def test_a_dropped_image_is_attached_to_a_new_task_and_to_a_reply(project):
    script = project.model.script(ask("Which colour?"), finish())
    red, blue = picture(), picture(colour="blue")
    (project.folder / "my shot.png").write_bytes(red)
    (project.folder / "blue.png").write_bytes(blue)
    async with dashboard(project) as user:
        await user.press("n")
        await user.paste(f"{script.prompt} {project.folder}/my\\ shot.png ")
        await user.sees("attach: my shot.png")
        await user.press("enter")
        await user.sees("Which colour?", "my shot.png · 40×30")
        await user.press("c")
        await user.paste(f"'{project.folder}/blue.png'")
        await user.sees("attach: blue.png")
        await user.press("enter")
        await user.sees("nothing to land")
    assert [seen.images for seen in script.seen] == [[red], [red, blue]]
    assert project.client.tasks()[0].title == script.prompt


@pytest.mark.parametrize(
    "text",
    ["{}/a b\u202fc.PNG", "see '{}/a b c.PNG'.", "{}/a\\ b\\ c.PNG and /no/such.png", 'in /tmp, "{}/a b c.PNG"',
     "file://{}/a%20b%E2%80%AFc.PNG", "first line\n({}/a b c.PNG)"],
)  # fmt: skip
def test_a_path_is_found_however_a_terminal_drops_it(tmp_path, text):
    (file := tmp_path / "a b\u202fc.PNG").write_bytes(picture())
    assert TaskDraft(text.format(tmp_path)).options().attach == (str(file),)


def test_other_files_are_attached_only_by_name(tmp_path):
    for name in ("a.png", "a.png.txt", "b c.log"):
        (tmp_path / name).touch()
    assert TaskDraft(f"{tmp_path}/a.png.txt https://example.invalid{tmp_path}/a.png a.png").options().attach == ()
    assert TaskDraft("Look", {"attach": "a.png 'b c.log'"}).options().attach == ("a.png", "b c.log")


async def test_options_reach_the_task(project):
    script = project.model.script(ask())
    async with dashboard(project) as user:
        await user.press("n")
        await user.paste(script.prompt)
        await user.press("ctrl+t", "ctrl+o", *"A", "enter", *"B", "tab", *"true", "tab", "tab", *"mine")
        await user.sees("on mine", "2 items", "plan")
        await user.press("enter")
        (task,) = await user.until(project.client.tasks)
    assert (task.branch, task.check, task.planning) == ("mine", "true", True)
    assert [item.text for item in task.goal.items] == ["A", "B"]


async def test_a_draft_survives_escape_and_a_failed_dispatch(project):
    async with dashboard(project) as user:
        await user.press("n", *"keep me", "ctrl+o", "tab", "tab", *"nowhere", "escape")
        await user.no_longer_sees("keep me")
        await user.press("n")
        await user.sees("keep me", "from nowhere")
        await user.press("enter")
        await user.until(lambda: user.screen.count("nowhere") > 1)
        await user.sees("keep me")
    assert not project.client.tasks()


async def test_history_outlasts_the_dashboard(project):
    script = project.model.script(finish())
    async with dashboard(project) as user:
        await user.press("n")
        await user.paste(f"{script.prompt}\nsecond line")
        await user.press("enter")
        await user.until(lambda: f"{script.prompt}\nsecond line" in user.app.session.history.read())
    async with dashboard(project) as user:
        await user.press("n", *"new", "up")
        assert user.app.screen.editor.text == f"{script.prompt}\nsecond line"
        await user.press("down")
        assert user.app.screen.editor.text == "new"


async def test_a_file_name_is_completed_and_the_editor_takes_over(project, editor):
    editor("text + 'please\\n'")
    async with dashboard(project) as user:
        await user.press("n", *"fix @tw")
        await user.sees("▸ two.txt")
        await user.press("enter", "ctrl+g")
        await user.sees("fix two.txt please")


async def test_untrusted_commands_are_shown_and_then_the_task_starts(project):
    project.commit({".agent-view.toml": 'check = "test -f one.txt"\n'})
    async with dashboard(project) as user:
        await user.press("n")
        await user.paste(project.model.script(write("one.txt"), finish()).prompt)
        await user.press("enter")
        await user.until(lambda: type(user.app.screen).__name__ == "TrustDialog")
        await user.sees("test -f one.txt")
        await user.press("y")
        await user.sees("Verified")


async def test_a_message_to_a_running_task_waits_and_each_task_keeps_its_draft(project):
    project.rest(project.start(project.model.script(ask())), "needs_input")
    project.start(project.model.script(shell("echo begun; sleep 600")))
    async with dashboard(project) as user:
        await user.press("c", *"half", "escape", "j")
        await user.sees("sleep 600", "Steer")
        await user.press("c", *"hurry", "enter")
        await user.sees("❯ hurry", "waiting for the next step")
        await user.press("k", "c")
        await user.sees("│ half")


def test_a_draft_becomes_options():
    fields = {"models": "a, b", "attempts": "2", "max_cost": "$1.5", "checklist": "- [ ] One", "base": " "}
    assert TaskDraft("x", fields).options() == Options(
        models=("a", "b"), attempts=2, max_cost=1.5, checklist="- [ ] One"
    )
    with pytest.raises(AgentViewError, match="Max steps must be a whole number"):
        TaskDraft("x", {"max_steps": "many"}).options()


def test_names_that_start_with_what_was_typed_come_first():
    paths = ["docs/a_cart.md", "shop/cart.py", "c/a/r/t", "other.py"]
    assert [each.text for each in files_like(paths, "Cart")] == ["shop/cart.py", "docs/a_cart.md", "c/a/r/t"]
    assert [each.text for each in files_like(["a[^].py"], "[^]")] == ["a[^].py"]


def test_a_damaged_history_starts_afresh(tmp_path):
    (tmp_path / "prompts.json").write_text("[half")
    history = History(tmp_path / "prompts.json")
    for text in ("a", "b", "a", " "):
        history.add(text)
    assert history.read() == ["b", "a"]


@pytest.mark.parametrize("opens", [["c"], ["slash"], ["n", "ctrl+o"]])
async def test_a_field_that_has_just_closed_can_still_be_painted(project, opens):
    project.done(finish())
    async with dashboard(project) as user:
        await user.press(*opens)
        fields = [field for field in user.app.screen.query("TextArea, Input") if field.region]
        await user.press("ctrl+o" if "n" in opens else "escape")
        closed = await user.until(lambda: [field for field in fields if not field.is_attached])
        for field in closed:
            field.notify_style_update()
            assert [line.text for line in field.render_lines(Region(0, 0, 3, 1))] == ["   "]
