"""The tools as a task meets them, through the supervisor."""

import json
import re
import sys
from pathlib import Path

import pytest

from sessions.events import ToolResult
from tests.support.modes import SANDBOXES, enter
from tests.support.project import eventually, is_running
from tests.support.scripts import ask, finish, shell, use, write


def test_always_allows_a_prefix_and_never_a_chain(project, model):
    script = model.script(shell("git status"), shell("git status --short"), shell("git status; touch x"), finish())
    task = project.rest(project.start(script, permissions="ask"), "needs_input")
    assert task.pending.grant == "git status"
    project.client.approve(task.id, always=True)
    pending = project.rest(task, "needs_input").pending
    assert (pending.text, pending.grant) == ("git status; touch x", None)


def test_commands_ignore_git_dir_and_get_ports_of_their_own(project):
    project.env["GIT_DIR"] = str(project.folder / "elsewhere")
    tasks = [project.done(shell("git branch --show-current; echo $PORT"), finish()) for _ in range(2)]
    assert [project.events(task, ToolResult)[0].text for task in tasks] == [f"{t.branch}\n{t.port}" for t in tasks]
    assert tasks[0].port != tasks[1].port


def test_a_sandboxed_task_and_its_check_run_unasked_and_confined(project, bubblewrap):
    hidden = f"test ! -e {project.home}/state && ! touch ~/new"
    task = project.done(shell(f"{hidden} && touch made"), finish(), permissions="sandbox", check=f"{hidden} && ls made")
    assert task.verified and task.diff.files == 1


def test_a_command_with_an_invented_folder_is_not_run_in_the_root(project):
    task = project.done(shell("rm *.txt", cwd="build"), finish())
    assert "cwd" in project.events(task, ToolResult)[0].text and task.diff.files == 0


def test_an_unknown_argument_is_named_with_those_that_there_are(project):
    task = project.done(use("search", pattern="one", whole_words=True, color=None), finish())
    refused = project.events(task, ToolResult)[0]
    assert not refused.ok and "no argument `whole_words`. It takes: pattern, path, glob, context" in refused.text


def test_a_page_may_be_longer_than_other_results(project):
    project.commit({"long.txt": "a line of some length\n" * 1500})
    task = project.done(use("read_file", path="long.txt"), finish())
    page = project.events(task, ToolResult)[0].text
    assert page.count("a line") == 1500 and page.endswith("[The whole file: 1,500 lines.]")


@pytest.mark.supervisors
def test_a_write_from_a_stale_read_is_refused_even_after_a_restart(project, model):
    read, edit = use("read_file", path="one.txt"), use("edit_file", path="one.txt", old="one", new="uno")
    script = model.script(
        read, ask(), edit, write("one.txt"), ask(), read, write("one.txt"), write("one.txt"), finish()
    )
    task = project.rest(project.start(script), "needs_input")
    file = Path(task.worktree, "one.txt")
    file.write_text("one\nby hand\n")
    project.kill_supervisor()
    project.rest(project.client.continue_(task.id, "Go on"), "needs_input")
    assert file.read_text() == "uno\nby hand\n" and "Read it again" in script.seen[-1].results[-1]
    project.rest(project.client.continue_(task.id, "Go on"))
    assert [result.ok for result in project.events(task, ToolResult)[-4:]] == [True] * 4


def test_the_agents_own_edits_do_not_make_its_read_stale(project):
    edit = use("edit_file", path="one.txt", old="one", new="uno")
    task = project.done(use("read_file", path="one.txt"), edit, write("one.txt"), finish())
    assert all(result.ok for result in project.events(task, ToolResult))


def test_the_end_of_a_background_command_is_reported_once(project, model):
    def go_on(seen):
        """For two more steps after it is told."""
        told = any("has ended" in result for result in seen.results[:-2])
        return finish() if told else shell(f"sleep 0.1; touch {len(seen.results)}")

    start = shell("until [ -e go ]; do sleep 0.05; done; echo broke; exit 7", background=True)
    script = model.script(start, shell("touch go"), go_on)
    project.rest(project.start(script))
    (told,) = (result for result in script.seen[-1].results if "has ended" in result)
    assert told.endswith("exit status 7. Its last output:\nbroke]")


def test_gits_history_can_be_read_while_planning(project, model):
    script = model.script(shell("git log --format=%s | head -1"), shell("touch a"), ask())
    project.rest(project.start(script, plan=True), "needs_input")
    history, refused = script.seen[-1].results
    assert history == "Change files" and "use shell for git log" in refused


def test_pages_and_search_results_fit_a_small_window(project):
    project.env["AGENT_VIEW_CONTEXT_WINDOW"] = "12000"
    content = "".join(f"line {number} of a file that is long enough\n" for number in range(1000))
    project.commit({"long.txt": content})
    task = project.done(use("read_file", path="long.txt"), use("search", pattern="line"), finish())
    read, found, _ = project.events(task, ToolResult)
    page, _, footer = read.text.partition("[")
    assert content.startswith(re.sub(r"(?m)^\d+\t", "", page)) and footer.endswith(
        f"offset={len(page.splitlines()) + 1}.]"
    )
    assert "left out" not in found.text and "more, in long.txt" in found.text


def test_a_skill_that_only_the_checkout_has_can_be_read_from_the_sandbox(project, model, bubblewrap):
    skill = ".claude/skills/release/SKILL.md"
    project.write({skill: "---\nname: release\n---\nTag it.\n", ".env": "SECRET=1\n"})
    paths = (skill, f"{project.repo}/{skill}", ".env", f"{project.repo}/.env")
    script = model.script(*(use("read_file", path=path) for path in paths), finish())
    project.rest(project.start(script, permissions="sandbox"))
    assert ["Tag it." in result for result in script.seen[-1].results] == [True, True, False, False]
    assert "SECRET" not in script.seen[-1].text


@pytest.mark.parametrize("mode", SANDBOXES)
def test_search_temporary_files_and_gits_hint_in_each_sandbox(project, model, mode):
    def read_it(seen):
        return use("read_file", path=seen.results[-1])

    made = shell("echo made > $TMPDIR/a; echo $TMPDIR/a")
    script = model.script(made, read_it, use("search", pattern="two"), shell("git mv one.txt uno.txt"), finish())
    project.rest(project.start(script, permissions=enter(project, mode)))
    _, read, found, refused = script.seen[-1].results
    assert read.startswith("1\tmade") and found == "two.txt:1:two" and "Use mv and rm" in refused


def test_rules_are_appended_as_the_agent_moves(project, model):
    project.commit({"AGENTS.md": "Root rule.", "web/AGENTS.md": "Web rule.", "web/page.html": ""})
    script = model.script(use("read_file", path="web/page.html"), use("search", pattern="x"), finish())
    project.rest(project.start(script))
    counts = [(seen.text.count("Root rule."), seen.text.count("Web rule.")) for seen in script.seen]
    assert counts == [(1, 0), (1, 1), (1, 1)]


@pytest.mark.supervisors
def test_an_mcp_server_is_gated_by_the_plan_and_does_not_outlive_a_crash(project, model):
    command = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
    # It lingers after its input closes, as a careless server would.
    project.configure(f"[mcp.notes]\ncommand = {json.dumps(['sh', '-c', '$0 $1; sleep 300', *command])}\n")
    calls = [use("mcp_call", server="notes", tool=tool, arguments={}) for tool in ("about", "misbehave")]
    script = model.script(*calls, ask())
    task = project.rest(project.start(script, plan=True), "needs_input")
    about, refused = script.seen[-1].results
    assert "planning" in refused
    lingerer = json.loads(about)["parent"]
    project.kill_supervisor()
    assert is_running(lingerer)
    project.client.task(task.id)
    eventually(lambda: not is_running(lingerer))
