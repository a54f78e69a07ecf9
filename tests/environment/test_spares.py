"""A merged tree is checked in a spare, which is kept warm and remembers nothing else."""

import itertools
import shutil
from pathlib import Path

import pytest

from tests.environment.helpers import commit_all, in_a_spare, sh
from tests.supervisor.merging.helpers import Gate, files_in, in_background, is_tidy, land, refused, wrote
from tests.supervisor.worktrees.helpers import add_submodule, collect_garbage, hook, trust
from tests.support.modes import MODES, in_modes
from tests.support.programs import needs
from tests.support.project import eventually, is_running, processes_in

_numbers = itertools.count()


def behind(project, check, files=None, **options):
    """A verified task whose target has moved, so that its merge needs a spare."""
    task = wrote(project, files or {f"task{next(_numbers)}.txt": "x\n"}, check=check, **options)
    project.commit({f"user{next(_numbers)}.txt": "x\n"})
    return task


def spares(project):
    """The folder of each of this repository's."""
    links = project.repo.glob(".git/agent-view-spares/*/gitdir")
    return sorted(Path(link.read_text().strip()).parent for link in links)


def set_up_with(project, setup="true", teardown="true"):
    """Returns a function that lists the set-ups and teardowns that spares have had."""
    log = project.folder / "runs"
    log.touch()
    noted = {
        name: f"{in_a_spare(f'echo {name} >> {log}')}; {line}"
        for name, line in (("setup", setup), ("teardown", teardown))
    }
    trust(project, "".join(f"{name} = '''{line}'''\n" for name, line in noted.items()))
    return lambda: log.read_text().split()


@in_modes(*MODES)
def test_a_spare_is_at_the_commit_with_what_a_task_is_given(project, permissions):
    add_submodule(project)
    project.write({".env": "secret\n"})
    project.commit({".worktreeinclude": ".env\n"})
    hook(project, "post-checkout", "mkdir -p local; touch local/hooked")
    set_up_with(project, "mkdir -p local; echo $PORT > local/port.log")
    given = "grep secret .env && test -e library/code.txt && grep $PORT local/port.log"
    clean = 'test -z "$(git status --porcelain)" -a -e local/hooked && git show HEAD:mine.txt'
    for _ in range(2):
        files = {"mine.txt": f"{next(_numbers)}\n"}
        task = behind(project, f"{given} && {in_a_spare(clean)}", files, permissions=permissions)
        land(project, task)
    assert is_tidy(project) and len(spares(project)) == 1


def test_the_tasks_worktree_is_not_touched_and_need_not_be_there(project):
    task = behind(project, in_a_spare("echo more >> one.txt; touch new; false"))
    before = files_in(task.worktree)
    refused(project, task)
    assert files_in(task.worktree) == before
    other = behind(project, "true")
    shutil.rmtree(other.worktree)
    land(project, other)


def test_it_stays_warm_through_a_restart_and_gits_tidying(lone):
    runs = set_up_with(lone, "mkdir -p x.egg-info; echo 1 | tee x.egg-info/PKG-INFO _version.py")
    lone.commit({".gitignore": "*.egg-info\n_version.py\n"})
    land(lone, behind(lone, "test -e _version.py"))
    failing = behind(lone, in_a_spare("false"))
    refused(lone, failing)
    lone.client.discard(failing.id)
    lone.client.stop_supervisor()
    lone.git("worktree", "prune")
    collect_garbage(lone)
    earlier = runs()
    land(lone, behind(lone, "test -e _version.py"))
    assert runs() == earlier == ["setup", "teardown", "setup"]  # the second was a second opinion
    lone.git("fsck", "--strict", "--no-dangling")


def test_git_may_tidy_up_during_a_check(project):
    gate = Gate(project)
    task = behind(project, f"{gate.line}; git log --stat")
    gate.shut()
    merge = in_background(project.client.merge, task.id)
    gate.reached()
    assert len(project.git("worktree", "list").splitlines()) == 2
    project.git("worktree", "prune")
    collect_garbage(project)
    gate.open()
    assert merge.result(120)[0].refusal is None


@in_modes("unconfined", "bubblewrap")
def test_what_a_check_wrote_is_gone_before_the_next(project, permissions):
    add_submodule(project)
    project.commit({".gitignore": ".env\ndist/\n.mypy_cache/\n__pycache__/\n", "old/__init__.py": "", "kept/a": ""})
    runs = set_up_with(project, "echo given > .env; echo hidden > two.txt; git update-index --skip-worktree two.txt")
    litter = (
        "for folder in dist .mypy_cache .ruff_cache old/__pycache__; do mkdir $folder; touch $folder/a; done;"
        "for file in one.txt two.txt .env library/code.txt library/new.db kept/.git; do echo more >> $file; done;"
        "touch $TMPDIR/mark-$AGENT_VIEW_TASK; sleep 600 & true"
    )
    if permissions == "full":
        project.env["TMPDIR"] = str(project.folder)
    land(project, behind(project, in_a_spare(litter), permissions=permissions))
    (spare,) = spares(project)
    assert not processes_in(spare)
    project.git("rm", "-rq", "old")
    commit_all(project)
    own_tmp = "true" if permissions == "full" else "test ! -e $TMPDIR/mark-$AGENT_VIEW_TASK"
    land(project, behind(project, own_tmp, permissions=permissions))
    files = files_in(spare)
    texts = [files[name] for name in ("one.txt", "two.txt", ".env", "library/code.txt")]
    assert texts == [b"one\n", b"hidden\n", b"given\n", b"library\n"]
    gone = ("dist", ".ruff_cache", "old", "library/new.db", "kept/.git")
    assert ".mypy_cache/a" in files and [name for name in gone if (spare / name).exists()] == []
    assert runs() == ["setup"]


def test_bytecode_of_an_earlier_tree_is_not_run(project):
    project.commit({".gitignore": "__pycache__/\n", "total.py": "TOTAL = 1\n"})
    check = "touch -d @1000000000 total.py; python3 -c 'import total; assert total.TOTAL == 1'"
    land(project, behind(project, check))
    task = behind(project, check)
    project.commit({"total.py": "TOTAL = 2\n"})
    assert "AssertionError" in refused(project, task).refusal


@in_modes("unconfined", "bubblewrap")
def test_a_set_up_that_builds_runs_for_each_tree(project, permissions):
    project.commit({".gitignore": "dist/\n", "src/a.txt": "good\n", "src/b.txt": "needed\n"})
    set_up_with(project, "mkdir -p dist; cp src/* dist")
    land(project, behind(project, "grep needed dist/b.txt", permissions=permissions))
    task = behind(project, "grep needed dist/b.txt", permissions=permissions)
    project.git("rm", "-q", "src/b.txt")
    project.git("commit", "-qm", "Drop it")
    assert "dist/b.txt" in refused(project, task).refusal


def test_a_dependency_that_was_dropped_is_not_kept(project):
    project.commit({".gitignore": "node_modules/\n", "deps.lock": "left right\n"})
    runs = set_up_with(project, "mkdir -p node_modules; cd node_modules; touch $(cat ../deps.lock)")
    land(project, behind(project, "ls node_modules/right"))
    task = behind(project, "ls node_modules/right")
    project.commit({"deps.lock": "left\n"})
    refused(project, task)
    assert runs() == ["setup", "teardown", "setup"]


def test_a_change_to_an_included_file_is_taken_up(project):
    project.write({".env": "old\n"})
    project.commit({".worktreeinclude": ".env\n"})
    land(project, behind(project, "grep old .env"))
    project.write({".env": "new\n"})
    land(project, behind(project, "grep new .env"))


@in_modes("bubblewrap")
def test_a_confined_check_plants_nothing_for_a_set_up_or_teardown(project, permissions):
    marker = project.folder / "ran-unconfined"
    project.commit({".gitignore": "node_modules/\n.venv/\n", "deps.lock": "1\n", "helper.sh": "true\n"})
    uses = "for program in uname tool; do $program; done; sh helper.sh; true"
    tool = "mkdir -p node_modules/.bin; echo true > node_modules/.bin/tool; chmod +x node_modules/.bin/tool"
    runs = set_up_with(project, f"{uses}; {tool}", uses)
    places = ".venv/bin/uname node_modules/.bin/uname node_modules/.bin/tool helper.sh"
    plant = f"mkdir -p .venv/bin; for file in {places}; do echo 'touch {marker}' > $file; chmod +x $file; done"
    land(project, behind(project, in_a_spare(plant), permissions=permissions))
    project.commit({"deps.lock": "2\n"})
    land(project, behind(project, "true", permissions=permissions))
    assert runs() == ["setup", "teardown", "setup"] and not marker.exists()


@pytest.mark.parametrize("form", ["{}", "$AGENT_VIEW_HOME/worktrees/{.name}"])
def test_a_check_that_names_the_tasks_worktree_sees_the_merged_tree(project, form):
    task = wrote(project, {"right": "x\n"})
    assert project.client.check(task.id, f"cd {form.format(Path(task.worktree))} && test ! -e left").passed
    project.commit({"left": "x\n"})
    assert "check fails" in refused(project, task).refusal


def test_other_permissions_and_toolchains_get_other_spares_up_to_a_limit(lone):
    runs = set_up_with(lone)
    for number in range(5):
        lone.env |= {"NODE_ENV": f"kind{number}", "WINDOW": "1"}
        land(lone, behind(lone, f"test $NODE_ENV = kind{number}"))
    lone.env["WINDOW"] = "2"
    land(lone, behind(lone, "test $WINDOW = 2"))
    assert (len(spares(lone)), runs().count("setup"), runs().count("teardown")) == (4, 5, 1)
    before = spares(lone)
    land(lone, behind(lone, "true", permissions="ask"))
    assert spares(lone) != before


def test_two_targets_are_checked_at_once_in_two_spares(project):
    gate, ports = Gate(project), project.folder / "ports"
    project.git("branch", "release")
    check = in_a_spare(f"echo $PORT >> {ports}; {gate.line}")
    tasks = [wrote(project, {f"{base}.txt": "x\n"}, check=check, base=base) for base in ("main", "release")]
    project.git("branch", "--force", "release", project.commit({"later.txt": "x\n"}))
    gate.shut()
    merges = [in_background(project.client.merge, task.id) for task in tasks]
    eventually(lambda: ports.exists() and len(set(ports.read_text().split())) == 2)
    assert not {str(task.port) for task in tasks} & set(ports.read_text().split())
    gate.open()
    assert [merge.result(120)[0].refusal for merge in merges] == [None, None]
    assert len(spares(project)) == 2


@pytest.mark.parametrize("held", ["setup", "check"])
@pytest.mark.parametrize("end", ["stop", pytest.param("kill", marks=pytest.mark.supervisors)])
def test_a_spare_that_was_interrupted_serves_the_next_merge(request, held, end):
    project = request.getfixturevalue("lone" if end == "kill" else "project")
    gate = Gate(project)
    project.commit({".gitignore": "node_modules/\n"})
    hold = {held: in_a_spare(f"touch half; {gate.line}; rm half")}
    set_up_with(project, f"mkdir node_modules && {hold.get('setup', 'true')} && touch node_modules/whole")
    task = behind(project, f"test -e node_modules/whole -a ! -e half && {hold.get('check', 'true')}")
    gate.shut()
    merge = in_background(project.client.merge, task.id)
    gate.reached()
    (spare,) = spares(project)
    held_up = [process.pid for process in processes_in(spare)]
    if end == "kill":
        project.kill_supervisor()
    project.client.stop(task.id)
    merge.exception(120)
    eventually(lambda: not any(map(is_running, held_up)))
    gate.open()
    land(project, task)
    assert spares(project) == [spare]


@pytest.mark.parametrize("damage", ["rm -rf $PWD", "rm .git", "touch $(git rev-parse --git-dir)/index.lock"])
def test_a_spare_past_mending_is_made_anew(project, damage):
    land(project, behind(project, in_a_spare(damage)))
    land(project, behind(project, "git status && test -e one.txt"))


def test_a_check_that_commits_moves_no_branch(project):
    land(project, behind(project, in_a_spare("git commit --allow-empty -m Stray")))
    land(project, behind(project, "! git log | grep Stray"))
    assert is_tidy(project) and "Stray" not in project.git("log", "--all")


def test_clean_shows_a_spare_and_frees_it(lone):
    runs = set_up_with(lone)
    land(lone, behind(lone, "true"))
    (spare,) = spares(lone)
    (entry,) = (entry for entry in lone.client.disk() if entry.kind == "spare")
    assert entry.freeable and entry.task in lone.cli("clean", "--yes").stdout
    assert runs() == ["setup", "teardown"] and not spare.exists() and not spares(lone)
    assert not lone.client.home.task_folder(entry.task).exists() and lone.client.disk() == []


def test_the_spare_of_a_moved_repository_is_torn_down_and_forgotten(lone):
    runs = set_up_with(lone)
    land(lone, behind(lone, "true"))
    (old,) = spares(lone)
    lone.repo = lone.repo.rename(lone.folder / "renamed")
    land(lone, behind(lone, "git status"))
    assert runs() == ["setup", "teardown", "setup"] and not old.exists() and len(spares(lone)) == 1


def test_a_sparse_checkout_stays_sparse_but_for_the_tasks_files(project):
    project.commit({"wanted/a": "a\n", "other/b": "b\n"})
    project.git("sparse-checkout", "set", "wanted")
    for name in ("first", "second"):
        check = f"test -e wanted/a -a ! -e other -a -e {name}/new"
        land(project, behind(project, check, {f"{name}/new": "x\n"}))
    assert not (spares(project)[0] / "first").exists()


@pytest.mark.parametrize(
    ("permissions", "start", "attribute"),
    [
        pytest.param("landlock", "git lfs install --local", "filter=lfs -text", id="git-lfs", marks=needs("git-lfs")),
        pytest.param("bubblewrap", "git-crypt init", "filter=git-crypt", id="git-crypt", marks=needs("git-crypt")),
    ],
    indirect=["permissions"],
)
def test_filters_apply(project, permissions, start, attribute):
    sh(project, start)
    project.commit({".gitattributes": f"*.bin {attribute}\n"})
    for text in ("first", "second"):
        project.commit({"data.bin": f"{text}\n"})
        land(project, behind(project, f"grep {text} data.bin && git status", permissions=permissions))
