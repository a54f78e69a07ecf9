"""The tools as a task meets them, through the supervisor."""

import json
import sys
from pathlib import Path

from sessions.events import ToolResult
from tests.support.project import eventually, is_running
from tests.support.scripts import ask, finish, shell, use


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


def test_pages_and_search_results_fit_a_small_window(project):
    project.env["AGENT_VIEW_CONTEXT_WINDOW"] = "12000"
    content = "".join(f"line {number} of a file that is long enough\n" for number in range(1000))
    project.commit({"long.txt": content})
    task = project.done(use("read_file", path="long.txt"), use("search", pattern="line"), finish())
    read, found, _ = project.events(task, ToolResult)
    page, _, footer = read.text.partition("[")
    assert content.startswith(page) and footer.endswith(f"offset={len(page.splitlines()) + 1}.]")
    assert "left out" not in found.text and "more, in long.txt" in found.text


def test_rules_are_appended_as_the_agent_moves(project, model):
    project.commit({"AGENTS.md": "Root rule.", "web/AGENTS.md": "Web rule.", "web/page.html": ""})
    script = model.script(use("read_file", path="web/page.html"), use("search", pattern="x"), finish())
    project.rest(project.start(script))
    counts = [(seen.text.count("Root rule."), seen.text.count("Web rule.")) for seen in script.seen]
    assert counts == [(1, 0), (1, 1), (1, 1)]


def test_an_mcp_server_is_gated_by_the_plan_and_does_not_outlive_a_crash(lone, model):
    command = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
    # It lingers after its input closes, as a careless server would.
    lone.configure(f"[mcp.notes]\ncommand = {json.dumps(['sh', '-c', '$0 $1; sleep 300', *command])}\n")
    calls = [use("mcp_call", server="notes", tool=tool, arguments={}) for tool in ("about", "misbehave")]
    script = model.script(*calls, ask())
    task = lone.rest(lone.start(script, plan=True), "needs_input")
    about, refused = script.seen[-1].results
    assert "planning" in refused
    lingerer = json.loads(about)["parent"]
    lone.kill_supervisor()
    assert is_running(lingerer)
    lone.client.task(task.id)
    eventually(lambda: not is_running(lingerer))
