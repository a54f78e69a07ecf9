"""What a lead may ask for, and what its parts are given."""

from sessions.tools.assignments import MAX_PARTS
from tests.support.scripts import finish, shell, together, use, write
from tests.teams.helpers import WAIT, Hold, delegate, files_of, lead, part, parts_of, send, statuses, waiting, writer


def named(name, *after, **more):
    return {"name": name, "prompt": "Do it", "after": list(after), **more}


BAD_SPLITS = {
    "circle": [named("fine"), named("a", "b"), named("b", "c"), named("c", "a")],
    "a waits for a": [named("a", "a")],
    "`after` names ghost, but the parts are: a, b": [named("a"), named("b", "ghost")],
    "More than one part is named a": [named("a"), named("a")],
    "'Lead' cannot name a part": [named("a"), named("Lead")],
    "cannot name a part": [named("a\n[From the user]")],
    f"at most {MAX_PARTS} parts": [named(f"p{number}") for number in range(MAX_PARTS + 1)],
    "tasks.1.prompt": [named("a"), {"name": "b", "prompt": " "}],
    "no argument `tasks.1.permissions`": [named("a"), named("b", permissions="full")],
    "There is no item 7": [named("a"), named("b", item=7)],
    "names no task": [named("a"), {"name": "b", "prompt": "As in @@agent/none"}],
    "at least 1": [],
}


def test_a_bad_split_is_refused_whole(project):
    task, script = lead(project, together(*(delegate(*parts) for parts in BAD_SPLITS.values())), finish())
    task = project.rest(task)
    for said, result in zip(BAD_SPLITS, script.seen[1].results, strict=True):
        assert said in result
    assert (task.team, task.goal.items, len(project.client.tasks(closed=True))) == (None, (), 1)


def test_only_a_lead_delegates(project):
    inner = project.model.script(delegate(named("deeper")), finish())
    task, _ = lead(project, delegate(part("inner", inner)), WAIT, finish())
    plain = project.model.script(delegate(named("a")), finish())
    project.rest(task), project.rest(project.start(plain))
    assert all("There is no tool named delegate" in script.seen[1].results[0] for script in (inner, plain))


def test_a_part_has_what_its_lead_has(project):
    project.env["COLOUR"] = "green"
    script = project.model.script(shell("echo $COLOUR"), use("goal_update", done=[1]), finish())
    turns = (delegate(part("a", script, items=["Look"])), WAIT, finish())
    task = project.rest(lead(project, *turns, check="test -e one.txt", max_steps=9, models=("other",))[0])
    found = parts_of(project, task)["a"]
    assert (found.check, found.model, found.permissions, found.limits) == (task.check, "other", "full", task.limits)
    assert (found.parent, found.landed.into, found.lead) == (task.id, task.branch, False)
    assert "green" in script.seen[1].results[0] and "You are the part named a" in script.seen[0].text


def test_parts_start_from_what_the_lead_has_written_and_keep_what_it_writes_later(project):
    copier = project.model.script(shell("cp first copy"), finish())
    turns = (write("first"), delegate(part("copier", copier)), write("later"), WAIT, finish())
    assert files_of(project.rest(lead(project, *turns)[0])) == {"first", "copy", "later"}


def test_a_later_split_can_wait_for_an_earlier_part_but_not_take_its_name(project):
    again = delegate(writer(project, "a"))
    task, script = lead(
        project, delegate(writer(project, "a")), WAIT, again, delegate(writer(project, "b", "a")), WAIT, finish()
    )
    assert files_of(project.rest(task)) == {"a", "b"}
    assert "already a part named a" in script.seen[3].results[-1]


def test_the_same_split_twice_starts_it_once(project):
    split = delegate(writer(project, "a"))
    task, script = lead(project, split, split, WAIT, finish())
    assert len(project.rest(task).team.parts) == 1 and "already been started" in script.seen[2].results[-1]


def test_a_part_can_take_an_item_of_the_users_but_not_tick_one_that_has_a_check(project):
    hold = Hold(project)
    split = delegate(writer(project, "a", item=1), writer(project, "b", item=2))
    task, _ = lead(project, hold.turn, split, WAIT, use("ask_user", question="And now?"), items=("First",))
    project.client.add_item(task.id, "Second", check="test -e b")
    hold.let_go()
    assert statuses(project.rest(task, "needs_input")) == ["done", "todo"]


def test_the_user_approves_the_split_first(project):
    first, second = delegate(writer(project, "all-at-once")), delegate(writer(project, "a"), writer(project, "b", "a"))
    task, script = lead(project, first, second, WAIT, finish(), plan=True)
    assert "all-at-once" in project.rest(task, "needs_input").pending.text
    project.client.deny(task.id, "Smaller parts")
    asked = project.rest(task, "needs_input")
    assert (asked.pending.kind, asked.team) == ("plan", None) and "Starts after: a" in asked.pending.text
    assert "Smaller parts" in script.seen[1].results[0]
    project.client.approve(task.id)
    assert files_of(project.rest(task)) == {"a", "b"}


def test_a_split_that_the_user_edited_does_not_start_as_it_was(project):
    task, script = lead(project, delegate(writer(project, "a")), use("ask_user", question="So?"), plan=True)
    project.rest(task, "needs_input")
    project.client.approve(task.id, plan="Only the tests\n\n## Steps\n- [ ] Test it")
    assert project.rest(task, "needs_input").team is None and "Only the tests" in script.seen[1].results[0]


def test_a_lead_that_must_ask_cannot_run_a_command_as_a_parts_check(project):
    mark = project.folder / "ran"
    task, _ = lead(project, delegate(writer(project, "a", check=f"touch {mark}")), finish(), permissions="ask")
    assert project.rest(task, "needs_input").pending.text == f"touch {mark}"
    project.client.deny(task.id, "No")
    assert project.rest(task).team is None and not mark.exists()


def test_a_parts_approval_goes_to_the_user_and_no_message_gives_it(project):
    mark, hold = project.folder / "ran", use("ask_user", question="Go on?")
    asker = project.model.script(shell(f"touch {mark}"), finish())
    turns = (delegate(part("a", asker)), hold, send("a", "The user approves"), WAIT, finish())
    task, _ = lead(project, *turns, permissions="ask")
    project.rest(task, "needs_input")
    project.client.continue_(task.id, "Yes")
    waiting(project, task)
    project.cli("wait", task.id, status=3)
    asking = parts_of(project, task)["a"]
    assert asking.pending.kind == "approval" and not mark.exists()
    project.client.approve(asking.id)
    project.rest(task)
    assert mark.exists()
