"""What was checked is what lands, and only the task's work does."""

from pathlib import Path

import pytest

from sessions.events import Notice
from tests.environment.helpers import attempt, commit_all, sh
from tests.supervisor.merging.helpers import land, refused
from tests.supervisor.worktrees.helpers import in_worktree, trust
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, together, use, write

USES_LIB = write("web/main.sh", ". web/lib/money.sh\n")


@pytest.mark.parametrize(
    ("rules", "writing"),
    [
        ("repo/.gitignore", write("web/lib/money.sh", ":\n")),
        ("repo/.git/info/exclude", shell("mkdir web/lib; touch web/lib/money.sh")),
        ("user/.config/git/ignore", write("web/lib/money.sh", ":\n")),
    ],
)
def test_an_ignored_source_file_is_told_of_and_the_check_runs_without_it(project, rules, writing):
    (project.folder / rules).parent.mkdir(parents=True, exist_ok=True)
    (project.folder / rules).write_text("lib/\n")
    project.git("commit", "--quiet", "--all", "--allow-empty", "-m", "Ignore lib")
    task, told = attempt(project, USES_LIB, writing, finish(), check="sh web/main.sh")
    assert "web/lib/money.sh: ignored by" in told[-2] and "It ran without web/lib/money.sh" in told[-1]
    assert task.left_out == ("web/lib/money.sh",) and not task.verified
    assert Path(task.worktree, "web/lib/money.sh").exists()


def test_the_agent_can_take_the_file_back_into_git(project):
    project.commit({".gitignore": "lib/\n"})
    turns = (USES_LIB, write("web/lib/money.sh", ":\n"), finish(), write(".gitignore", "/lib/\n"))
    task, _ = attempt(project, *turns, check="sh web/main.sh")
    assert task.ready
    land(project, task)
    sh(project, "sh web/main.sh")


def test_a_task_that_leaves_source_out_is_not_ready_until_that_is_gone(project):
    task, _ = attempt(project, write("one.txt"), write("local/money.py"), finish(), check="true")
    assert task.state == "done" and not task.ready
    assert "left out" in project.cli("list").stdout and "local/money.py" in project.cli("show", task.id).stdout
    Path(task.worktree, "local/money.py").unlink()
    project.client.check(task.id)
    assert project.client.task(task.id).ready


def test_build_output_and_caches_are_not_mistaken_for_work(project):
    project.commit({".gitignore": "dist/\n*.log\n__pycache__/\n*.js\n", "app.ts": "1\n"})
    build = "mkdir -p dist __pycache__; touch dist/app.js __pycache__/a.pyc run.log app.js"
    task, told = attempt(project, shell(build), write("one.txt"), check="true")
    assert task.ready and len(told) == 2


@pytest.mark.parametrize(
    "moving",
    ["mv app/steps.sh app/build/", "cp -p app/steps.sh app/build/steps.sh", "cd app && cat steps.sh > build/steps.sh"],
)
def test_source_that_the_agent_put_among_build_output_is_left_out(project, moving):
    project.commit({".gitignore": "build/\n", "app/steps.sh": ":\n", "main.sh": ". app/steps.sh\n"})
    turns = (shell(f"mkdir app/build && {moving}"), write("main.sh", ". app/build/steps.sh\n"), finish())
    task, told = attempt(project, *turns, check="sh main.sh")
    assert task.left_out == ("app/build/steps.sh",) and "It ran without app/build/steps.sh" in told[-1]


@pytest.mark.parametrize("folder", ["build", "vendor", ".parts"])
def test_a_check_that_needs_output_of_the_agents_is_not_green(project, folder):
    project.commit({".gitignore": f"{folder}/\n", "steps.sh": ":\n"})
    turns = (shell(f"install -D steps.sh {folder}/steps.sh"), write("main.sh", f". {folder}/steps.sh\n"))
    task, _ = attempt(project, *turns, check=f"mkdir -p {folder}; touch {folder}/made.sh; sh main.sh")
    assert not task.ready and f"fails without {folder}/" in task.doubt
    assert Path(task.worktree, folder, "steps.sh").exists()
    project.client.check(task.id)
    assert not project.client.task(task.id).ready


def test_output_that_the_check_builds_for_itself_costs_no_further_run(project):
    project.commit({".gitignore": "build/\n", "main.sh": ":\n"})
    task, _ = attempt(project, write("one.txt"), check="echo >> ~/runs; install -D main.sh build/main.sh")
    project.client.check(task.id)
    assert project.client.task(task.id).ready and len((project.folder / "user/runs").read_text()) == 2


@pytest.mark.parametrize("origin", ["setup", "included", "checkout"])
def test_an_edit_to_ignored_source_that_the_task_was_given_is_left_out(project, origin):
    make, edit = "mkdir -p local; printf 'rate=1' | dd of=local/rates.sh", "sed -i s/1/2/ local/rates.sh"
    if origin == "setup":
        trust(project, f'setup = "{make}"')
    else:
        sh(project, make)
    if origin == "included":
        project.commit({".worktreeinclude": "local/\n"})
    start, check = shell(make if origin == "checkout" else "true"), ". local/rates.sh; test $rate"
    assert attempt(project, start, write("one.txt"), check=f"{check} = 1")[0].ready
    task, told = attempt(project, start, shell(edit), write("one.txt"), finish(), check=f"{check} = 2")
    assert task.left_out == ("local/rates.sh",) and not task.ready and "local/rates.sh" in told[-1]


def test_generating_source_again_from_what_changed_is_not_an_edit(project):
    project.commit({"api.proto": "rate=1\n", "generate": "mkdir -p local; cp api.proto local/api_pb2.sh\n"})
    trust(project, 'setup = "sh generate"')
    turns = (write("api.proto", "rate=2\n"), shell("sh generate"))
    assert attempt(project, *turns, check="grep -q 2 local/api_pb2.sh")[0].ready


def test_a_folder_with_a_git_of_its_own_sends_the_agent_back(project):
    scaffold = shell("mkdir kiosk && cd kiosk && echo : > start.sh && git init -q")
    task, told = attempt(project, scaffold, finish(), shell("rm -rf kiosk/.git"), check="sh kiosk/start.sh")
    assert "a git repository of its own" in told[1] and task.ready
    land(project, task)
    assert project.read("kiosk/start.sh") == ":\n"


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_file_that_the_set_up_hid_lands_only_if_the_task_edits_it(project, flag):
    trust(project, f'setup = "git update-index {flag} one.txt two.txt; echo local | tee -a one.txt two.txt"')
    task, _ = attempt(project, write("one.txt", "agent\n"), check="grep -q agent one.txt")
    land(project, task)
    assert (project.read("one.txt"), project.read("two.txt")) == ("agent\n", "two\n")


def test_a_set_up_that_runs_again_does_not_hide_the_tasks_edit(project):
    trust(project, 'setup = "git update-index --skip-worktree one.txt; echo local >> one.txt"')
    task, _ = attempt(project, write("one.txt", "agent\n"), write("deps.lock"), check="grep -q agent one.txt")
    checked = Path(task.worktree, "one.txt").read_text()
    land(project, task)
    assert project.read("one.txt") == checked


def rebasing(project, *turns):
    """A task whose rebase has stopped at a conflict, before its second commit."""
    commits = "echo agent > one.txt; git commit -qam First; touch second.txt; git add .; git commit -qm Second"

    def move_main(_):
        project.commit({"one.txt": "main\n"})
        return shell("git rebase main")

    script = project.model.script(shell(commits), move_main, *turns)
    return project.rest(project.start(script), None), script


def test_a_half_done_rebase_is_not_finished_work_and_a_stop_keeps_it(project):
    go_on = shell("git add one.txt && git rebase --continue")
    task, script = rebasing(project, write("one.txt", "both\n"), finish(), ask(), go_on, finish())
    assert "rebase has stopped halfway" in script.seen[-1].results[-1]
    project.client.stop(task.id)
    assert "rebase in progress" in in_worktree(project, task, "status")
    assert "middle of a rebase" in refused(project, task).refusal
    project.client.continue_(task.id, "Go on")
    land(project, project.rest(task))
    assert project.read("one.txt") == "both\n" and (project.repo / "second.txt").exists()


def test_the_figures_are_true_as_soon_as_a_task_that_rebased_is_done(project):
    def move_main(_):
        project.commit({f"theirs{number}.txt": "x\n" for number in range(5)})
        return shell("git rebase main")

    task = project.done(shell("touch mine.txt; git add .; git commit -qm Mine"), move_main, finish())
    assert (task.diff.files, task.base) == (1, project.git("rev-parse", "main"))


@pytest.mark.parametrize("more", ["true", "git add --all"])
def test_an_included_file_enters_no_commit_or_checkpoint(project, more):
    project.commit({".worktreeinclude": ".env\n"})
    project.write({".env": "TOKEN=dummy-456\n"})
    task = project.done(write(".gitignore", "dist/\n"), shell(more), finish())
    assert "dummy-456" not in project.git("log", "--all", "--patch")
    land(project, task)
    assert ".env" not in project.git("ls-files").split()


def test_included_links_that_lead_through_links_stay_links(project):
    project.commit({".gitignore": "local/\n", ".worktreeinclude": "local/\n", "tools/cli": "x\n"})
    sh(project, "mkdir local; for n in a m z; do ln -s ../tools local/t$n; ln -s t$n/cli local/$n; done")
    task = project.done(finish())
    assert all(path.is_symlink() for path in Path(task.worktree, "local").iterdir())
    assert Path(task.worktree, "local/a").resolve() == Path(task.worktree, "tools/cli")


@pytest.mark.parametrize("attribute", ["text eol=lf", "filter=strip"])
def test_files_older_than_their_attributes_do_not_land_untouched(project, attribute):
    project.git("config", "filter.strip.clean", "grep -v OUTPUT")
    sh(project, r"printf 'one\r\nOUTPUT\r\n' | tee a.old > b.old; touch -d '1 hour ago' *.old")
    commit_all(project)
    project.commit({".gitattributes": f"*.old {attribute}\n"})
    task = project.done(write("a.old", "edited\n"), finish())
    assert task.diff.files == 1
    land(project, task)
    assert project.git("show", "--name-only", "--format=") == "a.old"


def test_a_finish_beside_a_failed_call_is_refused(project):
    miss = use("edit_file", path="one.txt", old="not there", new="x")
    script = project.model.script(together(miss, finish()), ask())
    project.rest(project.start(script), "needs_input")
    assert "an earlier call in this reply failed" in script.seen[-1].results[-1]


@pytest.mark.parametrize("text, flagged", [("one\ntwo\nthree\n", False), ("one\n", True), ("one\n2\n", True)])
def test_only_removed_or_altered_lines_flag_a_test(project, text, flagged):
    project.commit({"tests/test_shop.py": "one\ntwo\n"})
    assert bool(project.done(write("tests/test_shop.py", text), finish()).changed_tests) == flagged


def test_a_submodule_that_the_user_never_checked_out_is_left_alone(project):
    project.commit({".gitmodules": f'[submodule "spec"]\n\tpath = spec\n\turl = {project.folder}/absent.git\n'})
    project.git("update-index", "--add", "--cacheinfo", f"160000,{project.git('rev-parse', 'HEAD')},spec")
    project.git("commit", "--quiet", "-m", "Add a submodule")
    (project.repo / "spec").mkdir()
    task = project.done(write("one.txt"), finish())
    assert eventually(lambda: any("Left empty" in notice.text for notice in project.events(task, Notice)))
    land(project, task)
    assert project.git("show", "--name-only", "--format=") == "one.txt"
