"""`batch` starts each open item of a backlog once."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from sessions.client import AgentViewError, Options
from tests.support.crashes import cut_short_at
from tests.support.scripts import ask, finish, write


@pytest.fixture
def held(project):
    """Options under which new tasks stay queued."""
    return Options(after=project.done(write("first.txt"), finish()).id)


def started(project, text, options, **more):
    project.write({"TODO.md": text})
    return [task.title for task in project.client.batch("TODO.md", options, **more).started]


def test_each_task_gets_its_item_and_all_the_options(project):
    pay, ship = project.model.script(ask()), project.model.script(ask())
    text = f"# Shop\r\n## Café\r\n- [x] Old\r\n- [ ] {pay.prompt}\r\n\t- [ ] Cards\r\n- [ ] {ship.prompt}\r\n"
    (project.repo / "TODO.md").write_bytes(text.encode("utf-16"))
    ran = project.cli("batch", "TODO.md", "--goal", "Tell all", "--check", "true", "--wait", "--json", status=3)
    tasks = json.loads(ran.stdout)
    assert [[item["text"] for item in task["goal"]["items"]] for task in tasks] == [["Cards", "Tell all"], ["Tell all"]]
    assert [(task["title"], task["check"]) for task in tasks] == [(pay.prompt, "true"), (ship.prompt, "true")]
    assert all(len({task[name] for task in tasks}) == 2 for name in ("branch", "worktree", "port"))
    assert "Skipped 1 item (done):\n  Old" in ran.stderr
    assert "TODO.md, under “Café”" in pay.seen[0].text and ship.prompt not in pay.seen[0].text


def test_a_dry_run_needs_no_model_and_starts_nothing(project):
    project.unset_model()
    text = "## Pay\n- [ ] Cards\n  - [ ] Visa\n- [ ] Cards\n  - [ ] Visa\n"
    ran = project.cli("batch", "-", "--dry-run", stdin=text)
    assert ran.stdout == "Cards  (Pay)\n  ○ Visa\n"
    assert ran.stderr == "Skipped 1 item (repeated):\n  Cards\nWould start 1 task.\n"
    assert json.loads(project.cli("batch", "-", "--dry-run", "--json", stdin=text).stdout)[0]["title"] == "Cards"
    assert project.client.tasks(closed=True) == []


def test_running_it_again_starts_only_what_is_new(project, held):
    assert started(project, "- [ ] Pay by card\n- [ ] Ship\n- [ ] Wrap", held) == ["Pay by card", "Ship", "Wrap"]
    assert started(project, "- [x] Wrap\n- [ ] Ship\n  - [ ] Abroad\n- [ ] Tax\n- [ ] Pay by\n  card", held) == ["Tax"]
    assert project.client.batch(text="1. Tax\n2. Wrap").skipped.keys() == {"already started"}
    assert project.cli("batch", "TODO.md", "--json").stdout == "[]\n"


def test_a_list_that_was_copied_from_a_terminal_reads_like_a_clean_one(project):
    backlog = project.client.batch(text="- [x] Old\r\x1b[32m- [ ] Pay\x1b[0m\r- [ ] Ship", dry_run=True)
    assert [item.goal.objective for item in backlog.new] == ["Pay", "Ship"]


def test_a_merged_item_stays_started_and_a_discarded_one_until_asked(project):
    kept, dropped = project.model.script(write("kept.txt"), finish()), project.model.script(finish())
    project.write({"TODO.md": f"- {kept.prompt}\n- {dropped.prompt}"})
    first, second = project.cli("batch", "TODO.md", "--permissions", "full", "--wait").stdout.split()
    project.cli("merge", first)
    project.client.discard(second)
    told = project.cli("batch", "TODO.md").stderr
    assert f"(already merged):\n  {kept.prompt} → {first}" in told and second in told and "--again" in told
    text = f"- {kept.prompt}\n- {dropped.prompt}\n  - More"
    assert started(project, text, None, again=True) == [dropped.prompt]
    assert started(project, f"{text}\n  - Yet more", None, again=True) == []


def test_each_item_has_its_own_attempts(project, held):
    options = Options(after=held.after, attempts=2, models=("one", "two"))
    tasks = project.client.batch(text="- Pay\n- Ship", options=options).started
    assert [(task.model, task.group) for task in tasks] == [
        (model, first.id) for first in tasks[::2] for model in ("one", "two")
    ]
    assert not project.client.batch(text="- Pay\n- Ship", options=options).started


def test_runs_at_the_same_time_start_each_item_once(project, held):
    text = "".join(f"- Item {number}\n" for number in range(100))
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: project.client.batch(text=text, options=held), range(3)))
    assert sorted(len(run.started) for run in runs) == [0, 0, 100]


def test_after_a_kill_midway_each_item_gets_all_of_its_attempts(lone):
    options = Options(after=lone.done(finish()).id, attempts=2)
    with cut_short_at(lone, "tasks", "(SELECT count(*) FROM tasks) = 4"), pytest.raises(AgentViewError):
        started(lone, "- A\n- B", options)
    started(lone, "- A\n- B", options)
    assert [task.title for task in lone.client.tasks()[1:]] == ["A", "A", "B", "B"]


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    "text, options, message",
    [
        ("- A\n- B", Options(branch="one"), "cannot share one branch"),
        ("- A\n- B", Options(base="nowhere"), "no branch, tag or commit"),
        ("- A\n- B", Options(auto_merge=True), "needs a check"),
        ("- A\n- B\n" + "  - b\n" * 501, Options(), "at most 500 items"),
        ("".join(f"- Item {number}\n" for number in range(40)), Options(attempts=16), "640 tasks"),
        ("- A\n" + "x" * 1_000_000, Options(), "1 MB"),
        ("## Pay\nOnly prose.", Options(), "TODO.md has no items"),
        ("\0\1\2\3" * 9, Options(), "not text"),
    ],
    ids=lambda value: value[:20].encode("unicode_escape").decode() if isinstance(value, str) else "",
)
def test_bad_input_starts_nothing(project, text, options, message, dry_run):
    with pytest.raises(AgentViewError, match=message):
        started(project, text, options, dry_run=dry_run)
    assert project.client.tasks(closed=True) == []


def test_a_missing_file_is_named(project):
    assert "TODO.md: No such file" in project.cli("batch", "TODO.md", status=1).stderr
