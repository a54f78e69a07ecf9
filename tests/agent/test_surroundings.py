"""What the first request tells the model, and what it keeps fixed."""

import json
import platform
import time

from sessions.task import Options
from tests.support.scripts import finish, shell


def test_the_first_request_says_where_the_task_is(project, model):
    base = project.commit({"web/page.html": ""})
    script = model.script(finish())
    project.repo, root = project.repo / "web", project.repo
    task = project.rest(project.client.run(script.prompt, Options(permissions="full", check="test -d web")))
    said = "\n".join(message["content"] for message in script.seen[0].body["messages"][2:])
    facts = (task.worktree, str(root), task.branch, base[:12], platform.machine(), time.strftime("%Y-%m-"))
    for fact in (*facts, "means:\nweb", "root:\ntest -d web", "no sandbox", "top level: web/, one.txt"):
        assert fact in said


def test_it_says_what_the_sandbox_allows_and_where_commands_start(project, model, bubblewrap):
    for settings, network in (("", "There is no network"), ('hosts = ["example.invalid"]', "only example.invalid")):
        project.configure(f"[sandbox]\n{settings}\n")
        script = model.script(shell("pwd"), finish())
        project.rest(project.start(script, permissions="sandbox"))
        first, (folder,) = script.seen[0].text, script.seen[1].results
        assert network in first and "git can only read" in first and f"Worktree: {folder}," in first


def test_it_is_not_said_again_while_nothing_has_changed(project, model):
    script = model.script(shell("touch new"), finish())
    task = project.rest(project.start(script))
    project.rest(project.client.continue_(task.id, "More"))
    days = {time.strftime("%F", time.localtime(moment)) for moment in (task.created_at, time.time())}
    assert 1 <= script.seen[-1].text.count("[Where you are]") <= len(days)


def test_system_text_and_tools_are_small_and_the_same_for_every_task(project, model):
    scripts = [model.script(finish()) for _ in range(2)]
    project.rest(project.start(scripts[0]))
    project.rest(project.start(scripts[1], permissions="ask", check="true"))
    one, other = (json.dumps([each.seen[0].body["messages"][0], each.seen[0].body["tools"]]) for each in scripts)
    assert one == other and len(one) / 3.5 < 2000
