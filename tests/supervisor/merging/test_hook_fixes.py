"""Hooks that mend files and fail, and what the scratch checkout shows to hooks."""

import pytest

from tests.supervisor.merging.helpers import hook, land, program, refused, subjects, wrote

TRIM = "grep -q ' $' *.txt || exit 0; sed -i 's/ *$//' *.txt; echo trimmed; exit 1"


@pytest.mark.parametrize("strategy", ["squash", "merge"])
def test_a_fix_is_kept_for_the_tasks_files_alone(project, strategy):
    project.commit({"two.txt": "the user's \n"})
    task = wrote(project, {"new.txt": "word \n"})
    hook(project, "pre-commit", TRIM)
    land(project, task, strategy=strategy)
    assert (project.read("new.txt"), project.read("two.txt")) == ("word\n", "the user's \n")
    assert len(project.git("log", "-1", "--format=%P").split()) == (2 if strategy == "merge" else 1)


def test_what_is_no_fix_is_a_complaint(project):
    task, log = wrote(project, {"one.txt": "agent\n", "new.txt": "x\n"}), project.folder / "log"
    for body, runs in {"true": 1, "echo more >> one.txt": 4, "rm new.txt": 1, "git reset --quiet --hard": 1}.items():
        log.write_text("")
        hook(project, "pre-commit", f"echo >> {log}; {body}; echo rule 42; exit 1")
        result = refused(project, task)
        assert ("rule 42" in result.refusal, result.resolvable, len(log.read_text())) == (True, True, runs), body


def test_a_signing_failure_is_not_for_the_agent(project):
    task = wrote(project, {"one.txt": "agent\n"})
    hook(project, "pre-commit", "true")
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", str(program(project.folder / "gpg", "exit 1")))
    result = refused(project, task)
    assert ("signing key" in result.refusal, result.resolvable) == (True, False)


def test_a_batch_shares_one_checkout_and_nothing_else(project):
    tasks = [wrote(project, {f"{name}.txt": "x\n", f"local/{name}": "x\n"}) for name in "ab"]
    log = project.folder / "log"
    seen = f"echo $PWD $AGENT_VIEW_TASK $(ls local) $(git status --porcelain) >> {log}"
    hook(project, "pre-commit", f"{seen}; touch litter")
    assert [result.refusal for result in project.client.merge(*(task.id for task in tasks))] == [None] * 2
    folders, rest = zip(*(line.split(" ", 1) for line in log.read_text().splitlines()), strict=True)
    assert list(rest) == [f"{task.id} {name} A {name}.txt" for task, name in zip(tasks, "ab", strict=True)]
    assert len(set(folders)) == 1
    assert not list((project.repo / ".git").glob("agent-view*"))


def test_a_hook_sees_the_branch_and_the_refs_while_the_real_branch_stays(either):
    task, tip = wrote(either, {"one.txt": "agent\n"}), either.git("rev-parse", "main")
    either.git("tag", "--annotate", "-m", "First", "v1")
    log, real = either.folder / "log", f"git --git-dir={either.repo}/.git rev-parse main"
    hook(either, "post-commit", f"(git symbolic-ref --short HEAD; git describe --abbrev=0; {real}) > {log}")
    land(either, task)
    assert log.read_text().split() == ["main", "v1", tip]


@pytest.mark.parametrize("condition", ["gitdir:{}/", "gitdir:{}/.git", "onbranch:main"])
def test_the_checkouts_conditional_config_holds(project, condition):
    (project.folder / "work").write_text("[user]\nemail = work@example.invalid\n")
    project.git("config", "--unset", "user.email")
    project.git("config", "--global", "user.email", "home@example.invalid")
    project.git("config", "--global", f"includeIf.{condition.format(project.repo)}.path", str(project.folder / "work"))
    hook(project, "pre-commit", "true")
    land(project, wrote(project, {"one.txt": "agent\n"}))
    assert project.git("log", "-1", "--format=%ae") == "work@example.invalid"


@pytest.mark.parametrize("key", ["url", "pushurl"])
def test_a_hook_cannot_publish_what_has_not_landed(project, key):
    remote = str(project.folder / "remote.git")
    project.git("init", "--quiet", "--bare", remote)
    project.git("config", f"remote.origin.{key}", remote)
    task = wrote(project, {"one.txt": "agent\n"})
    hook(project, "post-commit", f"git push --no-verify origin HEAD; git push {remote} HEAD")
    hook(project, "post-merge", "git push origin HEAD:landed")
    land(project, task)
    assert project.git("ls-remote", remote).split()[1::2] == ["refs/heads/landed"]


def test_a_hook_that_collects_garbage_loses_nothing(project):
    project.write({"two.txt": "stashed\n"})
    project.git("stash", "--quiet")
    task = wrote(project, {"one.txt": "agent\n"})
    hook(project, "post-commit", "git gc --prune=now; git prune")
    land(project, task)
    assert (project.git("show", "stash:two.txt"), subjects(project)[0]) == ("stashed", task.title)
