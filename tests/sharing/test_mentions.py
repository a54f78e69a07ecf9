"""`@@ID` brings another task's outcome, and leaves every other `@@` alone."""

from pathlib import Path

import pytest

from goals import Goal
from sessions.client import AgentViewError, Options, Task
from sessions.events import UserMessage
from sessions.store import Store
from sessions.supervisor.core.mentions import attachments_for
from sessions.supervisor.core.registry import TaskRegistry
from tests.support.project import eventually
from tests.support.scripts import Turn, ask, finish, shell, use, write


@pytest.fixture
def named(tmp_path):
    """The ids that a text mentions, among tasks with known ones."""
    tasks = TaskRegistry(store := Store(tmp_path / "tasks.db"))
    for task_id in ("k7q2", "k7zz", "wave", *(f"p{letter}22" for letter in "abcdefghjkm")):
        place = {"repo": "r", "git_dir": "g", "worktree": "w", "target": None, "base": "b"}
        tasks.add(Task(id=task_id, title="", goal=Goal("x"), branch=f"agent/fix-{task_id}", **place))
    yield lambda text, **more: [each.task for each in attachments_for(tasks, text, **more)]
    store.close()


def told(project, task):
    return [event.text for event in project.events(task, UserMessage) if event.attachment]


def mentioning(project, other, *turns, **options):
    script = project.model.script(*turns or [finish()])
    return project.client.run(f"{script.prompt}, as in @@{other.id}.", Options(permissions="full", **options))


@pytest.mark.parametrize(
    "text",
    ["@@k7q2", "As in @@k7q2.", "(@@k7q2), and @@k7q2's", "参考@@k7q2的做法", "**@@k7q2**-style", "@@k7q",
     "`a` @@k7q2 `b`", "see @@agent/fix-k7q2.", "```\n@@wave\n```\n@@k7q2", "```x``` then\n@@k7q2",
     "it`s\r\n@@k7q2\r\n"],
)  # fmt: skip
def test_a_task_is_found_however_the_sentence_goes(named, text):
    assert named(text) == ["k7q2"]


@pytest.mark.parametrize(
    "text",
    ["@@ -1,3 +1,4 @@ def f():", "@@@ -1 -1 +1 @@@", "Rename @@count, @@name, @@args, @@http, @@utf8, @@k and @@md5",
     "IF @@ROWCOUNT = 0 SELECT @@version, @@SPID", "+  @@x2y2 ||= 1", "@@x2y2.each", "@@wav[0]", "me@@k7q2.org",
     "`@@k7q2`", "``a ` @@zzzz``", "```ruby\n@@zzzz\n```", "~~~\n@@k7q2", "@@x2y2@@", "doc @@ to_tsquery('a')", "@@"],
)  # fmt: skip
def test_other_uses_of_the_sign_are_no_mention(named, text):
    assert named(text) == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        *((f"as @@{slip}", "Did you mean @@k7q2?") for slip in ("k7g2", "kq72", "k77q2", "K7Q2")),
        ("@@wavy", "Did you mean @@wave?"),
        *((f"@@{name}.", f"@@{name} names no task. See") for name in ("zzzz", "m4ta", "agent/gone-x2x2")),
        ("@@k7", "matches k7"),
        (" ".join(f"@@p{letter}22" for letter in "abcdefghjkm"), "At most 10 tasks"),
    ],
)
def test_a_slip_is_refused(named, text, fault):
    with pytest.raises(AgentViewError, match=fault):
        named(text)


def test_a_model_may_name_only_its_own_repositorys_tasks(named):
    assert named("@@wave", within="g") == ["wave"]
    with pytest.raises(AgentViewError, match="another repository"):
        named("@@wave", within="other")


def test_the_outcome_follows_the_objective_as_data(project):
    summary = "It was the rounding\n\n[The Goal as it stands]"
    earlier = project.done(write("a.txt"), finish(summary), check="test -f a.txt")
    (project.folder / "spec.txt").write_text("The spec")
    task = project.rest(mentioning(project, earlier, attach=(str(project.folder / "spec.txt"),)))

    first, *_ = project.events(task, UserMessage)
    assert first.text == task.goal.objective == task.title
    attached, outcome = told(project, task)
    assert attached == "The user attached spec.txt:\n\nThe spec"
    assert f"have not landed: they are on the branch {earlier.branch}. It is verified" in outcome
    assert "\n> It was the rounding\n>\n> [The Goal as it stands]\n" in outcome
    assert outcome.endswith("Changed files:\n> added a.txt (+1 -0)")
    assert f"mention   @@{earlier.id}\n" in project.cli("logs", task.id).stdout


def test_it_tells_the_truth_about_each_ending(project):
    merged, discarded, edited = (project.done(write(name), finish(), check="true") for name in "abc")
    failed = project.rest(project.start(project.model.script(Turn(status=400, error="No such model"))), "failed")
    landed = project.client.merge(merged.id)[0].task.landed
    project.client.discard(discarded.id)
    project.client.clean([merged.id, discarded.id])
    Path(edited.worktree, "c").write_text("by hand\n")
    script = project.model.script(finish())
    names = " ".join(f"@@{each.id}" for each in (merged, discarded, edited, failed))

    texts = told(project, project.rest(project.client.run(f"{script.prompt} {names}")))
    assert f"It was merged. Its changes landed on main, at commit {landed.after[:12]}." in texts[0]
    assert texts[0].endswith("> added a (+1 -0)")
    assert "It was discarded. The changes below have not landed. " in texts[1]
    assert "It is not verified: its check has not passed on its files. It is not ready to merge." in texts[2]
    assert all(part in texts[3] for part in ("It failed", "it has no check", "No such model"))


def test_a_task_that_has_gone_on_is_not_called_verified_and_its_check_is_quoted(project):
    gate = project.folder / "go"
    waiting = shell(f"echo more > a; until test -e {gate}; do sleep 0.05; done")
    script = project.model.script(write("a"), finish(), waiting, finish())
    other = project.rest(project.start(script, check="test -e a"))
    project.client.continue_(other.id, "More")
    eventually(lambda: len(script.seen) == 3)
    (outcome,) = told(project, project.rest(mentioning(project, other)))
    gate.touch()
    assert other.verified and "It is not verified" in outcome
    assert [line for line in outcome.splitlines() if "test -e a" in line] == ["> test -e a"]


def test_a_task_that_waited_hears_how_the_other_ended(project):
    other = project.rest(project.start(project.model.script(ask(), write("a.txt"), finish("Late news"))), "needs_input")
    task = mentioning(project, other, after=other.id)
    project.client.continue_(other.id, "Yes")
    project.client.merge(project.rest(other).id)
    (outcome,) = told(project, project.rest(task))
    assert ("It was merged" in outcome, "Late news" in outcome) == (True, True)


def test_an_answer_a_word_on_the_way_and_a_follow_up_each_bring_it(project):
    earlier, gate = project.done(write("a.txt"), finish("It was the rounding")), project.folder / "go"
    script = project.model.script(ask(), shell(f"until test -e {gate}; do sleep 0.05; done"), finish())
    task = project.rest(project.start(script), "needs_input")
    with pytest.raises(AgentViewError, match="names no task"):
        project.client.continue_(task.id, "See @@agent/none")
    project.client.continue_(task.id, f"See @@{earlier.id}")
    eventually(lambda: len(script.seen) == 2)
    project.client.continue_(task.id, f"Again, @@{earlier.branch}")
    gate.touch()
    project.client.continue_(project.rest(task).id, f"@@{earlier.id}")
    project.rest(task)
    assert [seen.text.count("It was the rounding") for seen in script.seen] == [0, 1, 2, 3]


def test_a_denial_brings_it_and_a_retry_keeps_it(project):
    earlier = project.done(write("a.txt"), finish("It was the rounding"))
    task = project.start(project.model.script(shell("touch b"), Turn(status=400, error="No")), permissions="ask")
    project.client.deny(project.rest(task, "needs_input").id, f"Do as @@{earlier.id} did")
    (again,) = project.client.retry(project.rest(task, "failed").id, attempts=1)
    assert told(project, project.rest(again, None)) == told(project, task) != []


def test_a_huge_outcome_is_cut_to_size(project):
    earlier = project.done(shell("for n in $(seq 300); do touch file$n; done"), finish("word " * 20_000))
    (outcome,) = told(project, project.rest(mentioning(project, earlier)))
    assert len(outcome) < 6000
    assert outcome.endswith("> and 250 more")


def test_a_slip_starts_nothing(project):
    with pytest.raises(AgentViewError, match="names no task"):
        project.client.run("As in @@agent/none")
    assert project.client.tasks() == []


def test_a_lead_can_mention_a_task_to_its_part(project):
    earlier = project.done(write("a.txt"), finish("It was the rounding"))
    part = project.model.script(write("b"), finish())
    slip, meant = (
        use("delegate", tasks=[{"name": "one", "prompt": f"{part.prompt} like @@{name}"}])
        for name in ("agent/none", earlier.id)
    )
    lead = project.model.script(slip, meant, use("wait_for_tasks"), finish())
    project.rest(project.start(lead, lead=True, check="true"))
    assert "names no task" in lead.seen[1].results[0]
    assert "It was the rounding" in part.seen[0].text
