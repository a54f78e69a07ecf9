"""A task's set-up, commands and checks on the workers of a real cluster."""

import json
import socket
from pathlib import Path

import psutil
import pytest

from sessions.errors import AgentViewError
from sessions.events import CheckRan, Delta
from sessions.workspace.execution.sandbox import sandbox_problem
from tests.support.project import KEY, descendants, eventually, is_running, processes_in
from tests.support.ray_cluster import WORKERS_KEY, held, hold, results
from tests.support.scripts import finish, shell, use, write

pytestmark = [pytest.mark.elsewhere, pytest.mark.xdist_group("cluster")]

SETUP = "mkdir -p .venv && echo $HOME > .venv/installed"


def test_a_task_is_set_up_worked_on_checked_and_merged_on_workers(project, cluster):
    project.commit({".agent-view.toml": f'setup = "{SETUP}"\n'})
    project.cli("trust")
    script = project.model.script(
        write("new.txt", "from home\n"),
        shell("cat new.txt .venv/installed; echo from the worker > one.txt; rm two.txt; git status --short; pwd"),
        use("run_python", code="import os; print(os.environ['HOME'])"),
        use("search", pattern="from the worker"),
        use("read_file", path=".venv/installed"),
        finish(),
    )
    check = "grep worker one.txt && cat .venv/installed"
    started = project.cli("run", script.prompt, "--on", "cluster", "--permissions", "full", "--check", check, "--json")
    task = project.rest(project.client.task(json.loads(started.stdout)["id"]))

    worker = cluster.worker_of(task)
    _, printed, python, found, cache, _ = results(project, task)
    assert printed == f"from home\n{worker.home}\n M one.txt\n D two.txt\n?? new.txt\n{task.worktree}"
    assert python == str(worker.home)
    assert "one.txt" in found
    assert "stays on the cluster's worker" in cache
    assert (task.verified, task.on) == (True, "cluster")
    assert not Path(task.worktree, ".venv").exists()
    assert task.node in project.cli("show", task.id).stdout
    assert task.node in project.cli("list").stdout

    project.commit({"other.txt": "so that the merged tree is new\n"})
    project.cli("merge", task.id)
    merge = [ran for ran in project.events(task, CheckRan) if ran.purpose == "merge"][-1]
    assert merge.passed and merge.text.split()[-1] in [str(each.home) for each in cluster.workers]
    assert (project.read("one.txt"), (project.repo / "two.txt").exists()) == ("from the worker\n", False)
    eventually(lambda: not worker.mirror(task).exists())


def test_output_is_live_and_a_stop_ends_every_process_and_keeps_the_edits(project, cluster, tmp_path):
    go, server, command = tmp_path / "go", tmp_path / "server", tmp_path / "command"
    script = project.model.script(
        shell(f"setsid sh -c '{hold(server)}' &"),
        shell(f"echo kept > one.txt; until [ -e {go} ]; do sleep 0.1; done; echo under way; {hold(command)}"),
    )
    task = project.start(script, on="cluster")
    with project.client.follow(task.id) as updates:
        for update in updates:
            go.touch()  # only once we are listening
            if isinstance(update, Delta) and "under way" in update.text:
                break
    pids = [held(server), held(command)]

    stopped = project.client.stop(task.id)

    assert stopped.state == "stopped" and not any(map(is_running, pids))
    assert project.git("show", f"{stopped.branch}:one.txt") == "kept"
    assert not processes_in(cluster.worker_of(task).mirror(task))


def test_the_sandbox_holds_on_a_worker_and_no_key_gets_there(project, cluster, tmp_path):
    if problem := sandbox_problem(project.env):
        pytest.skip(problem)
    project.commit({".worktreeinclude": ".env\nlocal/\n"})
    project.write({".env": f"OPENAI_API_KEY={KEY}\n", "local/settings": "given\n", "private.txt": "the user's\n"})
    project.env |= {"COPY": f"Bearer {KEY}", "MINE": "passed on"}
    for worker in cluster.workers:
        (worker.home / ".ray").mkdir(exist_ok=True)
        (worker.home / ".ray/auth_token").write_text("the cluster's token")
    with socket.create_server(("127.0.0.1", 0)) as server:
        task = project.done(
            shell("echo inside > one.txt && cat local/settings && git diff --stat"),
            shell("echo outside > ~/escaped"),
            shell(f": <> /dev/tcp/127.0.0.1/{server.getsockname()[1]}"),
            shell(f"cat ~/.ray/auth_token {project.repo}/private.txt {project.home}/config.toml .env"),
            shell("env > local/env"),
            use("search", pattern="inside"),
            finish(),
            on="cluster",
            permissions="sandbox",
        )

    inside, outside, connection, hidden, _, found, _ = results(project, task)
    assert "given" in inside and "one.txt" in inside and "one.txt" in found
    assert "Exit status" in outside and not (cluster.worker_of(task).home / "escaped").exists()
    assert "Exit status" in connection
    assert hidden.count("No such file") + hidden.count("Permission denied") == 4
    env = Path(task.worktree, "local/env").read_text()
    assert "MINE=passed on" in env and not any(secret in env for secret in (KEY, WORKERS_KEY, "RAY_"))
    assert KEY in Path(task.worktree, ".env").read_text()
    assert "a model's key is in it: .env" in project.cli("logs", task.id).stdout
    started = descendants(project.client.supervisor_pid())
    drivers = [psutil.Process(pid) for pid, words in started.items() if "sessions.workspace.cluster.driver" in words]
    assert drivers and not any(KEY in str(driver.environ()) for driver in drivers)


def test_a_check_does_not_pass_on_an_ignored_file_that_a_command_left_on_the_worker(project):
    script = project.model.script(
        shell("mkdir local && python3 -c \"print('true', file=open('local/helper.sh', 'w'))\" && echo x > new.txt"),
        finish(),
        finish(),
        use("ask_user", question="What now?"),
    )
    task = project.rest(project.start(script, on="cluster", check="sh local/helper.sh"), "needs_input")

    (ran,) = project.events(task, CheckRan)
    assert not ran.passed and "It ran without local/helper.sh" in ran.text
    assert (task.verified, task.left_out) == (False, ("local/helper.sh",))
    assert Path(task.worktree, "local/helper.sh").read_text() == "true\n"


def test_a_background_command_is_heard_from_and_what_it_wrote_comes_home(project, tmp_path):
    go, ended = tmp_path / "go", tmp_path / "ended"
    wait = "until [ -e {} ]; do sleep 0.1; done".format
    task = project.done(
        shell(f"{wait(go)}; echo late > late.txt; echo bye; echo $$ > {ended}; exit 3", background=True),
        shell(f"touch {go}; {wait(ended)}; while [ ! -s {ended} ] || kill -0 $(cat {ended}); do sleep 0.1; done"),
        shell("sleep 30", timeout=1),
        finish(),
        on="cluster",
    )

    printed = results(project, task)
    assert "Running in the background" in printed[0] and "Ended after 1 seconds" in printed[2]
    assert "has ended, with exit status 3. Its last output:\nbye" in "".join(printed)
    assert Path(task.worktree, "late.txt").read_text() == "late\n"


def test_a_task_waits_while_the_workers_are_taken_and_its_offshoots_run_there_too(project, cluster, tmp_path):
    marks = [tmp_path / "first", tmp_path / "second"]
    holders = [project.start(project.model.script(shell(hold(each))), on="cluster") for each in marks]
    assert all(map(held, marks))
    assert len({project.client.task(task.id).node for task in holders}) == 2

    part = project.model.script(shell("echo $HOME > part.txt"), finish())
    delegate = use("delegate", tasks=[{"name": "part", "prompt": part.prompt}])
    lead = project.start(project.model.script(delegate, use("wait_for_tasks"), finish()), on="cluster", lead=True)
    eventually(lambda: any(task.activity == "Waiting for a worker" for task in project.client.tasks()))
    assert len(part.seen) == 1
    for task in holders:
        project.client.stop(task.id)

    lead = project.rest(lead)
    assert Path(lead.worktree, "part.txt").read_text().strip() in [str(each.home) for each in cluster.workers]
    assert project.client.fork(holders[0].id).on == "cluster"


def test_a_demand_that_no_worker_can_meet_is_refused_and_doctor_says_so(project, cluster):
    def finding():
        return next(each for each in project.client.doctor() if each.subject == "cluster")

    project.unset_model()
    eventually(lambda: finding().text == f"{cluster.address} has 2 workers, with room for 2 tasks at once.")
    cluster.serve(project, "processors = 2\nmemory = 1")
    assert finding().level == "warning"

    project.env |= {"AGENT_VIEW_MODEL": "scripted", "OPENAI_BASE_URL": project.model.url}
    with pytest.raises(AgentViewError, match=r"ever give a task 2 processors and 1.0 GB.*has 1 processor and 2.0 GB"):
        project.start(project.model.script(finish()), on="cluster")
    assert not project.client.tasks()


def test_a_merge_that_fails_on_the_worker_is_refused_and_a_teardown_runs_there(project, cluster, tmp_path):
    project.commit({".agent-view.toml": f'teardown = "echo $HOME > {tmp_path}/torn-down"\n'})
    project.cli("trust")
    task = project.done(write("new.txt"), finish(), on="cluster", check="cat two.txt")
    home = cluster.worker_of(task).home
    project.git("rm", "--quiet", "two.txt")
    project.git("commit", "--quiet", "-m", "Remove two")

    assert "two.txt: No such file" in project.cli("merge", task.id, status=1).stderr

    project.client.discard(task.id)
    assert (tmp_path / "torn-down").read_text() == f"{home}\n"
