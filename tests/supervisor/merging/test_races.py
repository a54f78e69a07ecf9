"""No timing of the user's own git commands puts work on the wrong branch."""

import shutil

import pytest

from sessions.errors import AgentViewError
from tests.supervisor.merging.helpers import land, program, subjects, wrote

FILES = {"one.txt": "agent\n", "deep/new.txt": "agent\n", "z.slow": "agent\n"}
MERGE, STEP_BACK, BARE_MOVE = "*--ff-only*", "*checkout*-B*", "*update-ref*refs/heads/main*"


class User:
    """Runs shell commands in the checkout, once, at an exact moment. Make it before the task."""

    def __init__(self, project):
        self._project, self._plan, self._path = project, project.folder / "plan", project.env["PATH"]
        shim = program(
            project.folder / "bin/git",
            f'real={shutil.which("git", path=self._path)}\n[ ! -e {self._plan} ] || . {self._plan}\nexec $real "$@"',
        )
        project.env["PATH"] = f"{shim.parent}:{self._path}"

    def just_before(self, pattern, commands):
        self._plan.write_text(f'case "$*" in {pattern}) {self._once(commands)};; esac')

    def just_after(self, pattern, commands):
        self._plan.write_text(f'case "$*" in {pattern}) $real "$@" || exit; {self._once(commands)}; exit;; esac')

    def while_files_are_written(self, commands):
        repo = self._project.repo
        smudge = program(self._project.folder / "smudge", f'[ "$PWD" != {repo} ] || {{ {self._once(commands)}; }}; cat')
        (repo / ".git/info/attributes").write_text("*.slow filter=slow\n")
        self._project.git("config", "filter.slow.smudge", str(smudge))

    def _once(self, commands):
        folder = self._project.folder
        script = program(folder / "commands", f"set -e; cd {self._project.repo}\n{commands}\ntouch {folder}/acted")
        run = f"env -i PATH='{self._path}' HOME={folder}/user {script} </dev/null >/dev/null 2>&1"
        return f"mkdir {folder}/once 2>/dev/null && {run}"

    def sees(self):
        """The branch that is checked out, and what is uncommitted."""
        assert (self._project.folder / "acted").exists()
        return self._project.git("branch", "--show-current"), self._project.git("status", "--porcelain")


def add_other_branch(project):
    project.git("switch", "--quiet", "--create", "other")
    tip = project.commit({"two.txt": "other\n", "theirs.txt": "other\n"})
    project.git("switch", "--quiet", "main")
    return tip


leaving = pytest.mark.parametrize(
    ("either", "how", "branch"),
    [
        ("project", "-c side", "side"),
        ("project", "other", "other"),
        ("project", "--detach", ""),
        ("project", "--orphan empty", "empty"),
        ("reftable", "-c side", "side"),
        ("reftable", "other", "other"),
    ],
    indirect=["either"],
)


@leaving
def test_switching_away_just_before_a_merge(either, how, branch):
    user, other = User(either), add_other_branch(either)
    task = wrote(either, FILES)
    user.just_before(MERGE, f"git switch {how}")
    land(either, task)
    assert user.sees() == (branch, "")
    assert either.git("branch", "--format=%(refname:short)", "--contains", "main") == "main"
    assert (subjects(either)[0], either.git("rev-parse", "other")) == (task.title, other)


@leaving
def test_switching_away_just_before_an_unmerge(either, how, branch):
    user, other, before = User(either), add_other_branch(either), either.git("rev-parse", "main")
    task = land(either, wrote(either, FILES))
    user.just_before(STEP_BACK, f"git switch {how}")
    either.client.unmerge(task.id)
    assert user.sees() == (branch, "")
    assert either.git("rev-parse", "main", "other").split() == [before, other]


def test_switching_away_while_a_merge_writes_its_files(either):
    user, task = User(either), wrote(either, FILES)
    either.write({"two.txt": "mine\n"})
    user.while_files_are_written("git checkout -b side")
    land(either, task)
    assert user.sees() == ("side", " M two.txt")
    assert subjects(either) == [task.title, *subjects(either, "side")]


@pytest.mark.parametrize(("how", "status"), [("--hard", ""), ("--soft", "A  dropped.txt")])
def test_a_commit_dropped_just_before_a_merge_stays_dropped(project, how, status):
    user, task = User(project), wrote(project, FILES)
    project.commit({"dropped.txt": "x\n"}, "Dropped")
    user.just_before(MERGE, f"git reset {how} HEAD~")
    land(project, task)
    assert user.sees() == ("main", status)
    assert subjects(project) == [task.title, "Change files"]


def test_a_commit_made_just_before_a_merge_is_kept(project):
    user, task = User(project), wrote(project, FILES)
    user.just_before(MERGE, "echo mine > two.txt; git commit -am Mine")
    land(project, task)
    assert (user.sees(), subjects(project)[:2]) == (("main", ""), [task.title, "Mine"])


@pytest.mark.parametrize("option", ["", "--amend"])
def test_a_commit_made_just_before_an_unmerge_is_kept(either, option):
    user = User(either)
    task = land(either, wrote(either, FILES))
    user.just_before(STEP_BACK, f"echo mine | tee two.txt > mine.txt; git add .; git commit {option} -m Mine")
    with pytest.raises(AgentViewError, match="moved meanwhile"):
        either.client.unmerge(task.id)
    assert (user.sees(), subjects(either)[0]) == (("main", ""), "Mine")
    assert (either.read("one.txt"), either.client.task(task.id).state) == ("agent\n", "merged")


def test_work_that_a_soft_reset_left_staged_survives_an_unmerge(project):
    user = User(project)
    project.commit({"two.txt": "mine\n"})
    task = land(project, wrote(project, {"one.txt": "agent\n"}))
    user.just_before(STEP_BACK, "git reset --soft HEAD~2; git checkout HEAD one.txt")
    with pytest.raises(AgentViewError, match="moved meanwhile"):
        project.client.unmerge(task.id)
    assert (user.sees(), project.read("two.txt")) == (("main", "M  two.txt"), "mine\n")


@pytest.mark.parametrize("unmerge", [False, True], ids=["merge", "unmerge"])
def test_switching_to_the_target_just_before_it_moves(either, unmerge):
    user, task = User(either), wrote(either, FILES)
    either.git("switch", "--quiet", "--create", "side")
    if unmerge:
        land(either, task)
    user.just_before(BARE_MOVE, "git switch main")
    either.client.unmerge(task.id) if unmerge else land(either, task)
    assert (user.sees(), either.read("one.txt")) == (("main", ""), "one\n" if unmerge else "agent\n")


@pytest.mark.parametrize("edited", [False, True])
def test_a_switch_to_the_target_that_read_it_before_it_moved(project, edited):
    user, task = User(project), wrote(project, FILES)
    project.git("switch", "--quiet", "--create", "side")
    project.write({"one.txt": "mine\n"} if edited else {})
    user.just_after(BARE_MOVE, "git symbolic-ref HEAD refs/heads/main")  # the last step of a switch
    (result,) = project.client.merge(task.id)
    assert user.sees() == ("main", " M one.txt" if edited else "")
    assert (bool(result.refusal), task.title in subjects(project)) == (edited, not edited)


def test_a_rebase_begun_just_before_the_move_is_not_disturbed(project):
    user, task = User(project), wrote(project, FILES)
    add_other_branch(project)
    tip = project.commit({"two.txt": "main\n"})
    project.git("switch", "--quiet", "other")
    user.just_before(BARE_MOVE, "! git rebase other main")
    assert "middle of a rebase" in project.client.merge(task.id)[0].refusal
    assert project.git("rev-parse", "main") == tip
