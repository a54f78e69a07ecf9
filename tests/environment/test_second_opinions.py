"""A task is not blamed for what only a spare lacks."""

from pathlib import Path

from tests.environment.helpers import activate, install_shop
from tests.supervisor.merging.helpers import files_in, is_tidy, land, refused, wrote
from tests.supervisor.worktrees.helpers import trust
from tests.support.modes import MODES, in_modes
from tests.support.scripts import finish, shell, write

INSTALL = """python -c 'import site; open(site.getsitepackages()[0] + "/extra.py", "w")'"""


@in_modes(*MODES)
def test_a_borrowed_editable_install_sees_the_merged_tree(project, permissions):
    install_shop(project, project.repo / ".venv", total=2)
    activate(project, project.repo / ".venv")
    good, bad = (wrote(project, {name: "x\n"}, check="run-tests", permissions=permissions) for name in "ab")
    project.commit({"later.txt": "x\n"})
    land(project, good)
    project.commit({"src/shop/__init__.py": "TOTAL = 3\n"})
    project.write({"src/shop/__init__.py": "TOTAL = 2\n"})  # the checkout would pass
    assert "AssertionError" in refused(project, bad).refusal


@in_modes("unconfined", "bubblewrap")
def test_a_package_that_the_agent_installed_serves_its_merge_and_no_other(project, permissions):
    install_shop(project, project.repo / ".venv", total=2)
    activate(project, project.repo / ".venv")
    options = {"check": "run-tests && if test -e uses; then python -c 'import extra'; fi", "permissions": permissions}
    good, stale = (project.done(shell(INSTALL), write("uses", ""), write(n, ""), finish(), **options) for n in "ab")
    without = wrote(project, {"c": ""}, **options)
    project.commit({"later.txt": "x\n"})
    land(project, good)
    assert "extra" in refused(project, without).refusal
    project.commit({"src/shop/__init__.py": "TOTAL = 3\n"})
    own = files_in(stale.worktree)
    assert "AssertionError" in refused(project, stale).refusal
    assert files_in(stale.worktree) == own


@in_modes("unconfined", "bubblewrap")
def test_an_environment_that_the_agent_made_is_pointed_at_the_merged_tree(project, permissions):
    project.commit({".gitignore": ".venv/\n", "src/shop.py": "TOTAL = 2\n"})
    make = "python3 -m venv --without-pip .venv && echo $PWD/src > $(echo .venv/lib/*/site-packages)/shop.pth"
    options = {"check": ".venv/bin/python -c 'import shop; assert shop.TOTAL == 2'", "permissions": permissions}
    good, bad = (project.done(shell(make), write(name, ""), finish(), **options) for name in "ab")
    project.commit({"later.txt": "x\n"})
    land(project, good)
    project.commit({"src/shop.py": "TOTAL = 3\n"})
    assert "AssertionError" in refused(project, bad).refusal


def test_an_installed_copy_of_the_tasks_code_is_not_taken_for_the_merged_tree(project):
    project.commit({".gitignore": ".venv/\n", "src/shop.py": "TOTAL = 2\n"})
    install = (
        "python3 -m venv --without-pip .venv; root=$PWD; cd .venv/lib/*/site-packages; cp $root/src/shop.py .;"
        """mkdir s.dist-info; echo '{"dir_info": {}, "url": "file://'$root'"}' > s.dist-info/direct_url.json"""
    )
    check = ".venv/bin/python -c 'import shop; assert shop.TOTAL == 2'"
    task = project.done(shell(install), write("a", ""), finish(), check=check)
    project.commit({"src/shop.py": "TOTAL = 3\n"})
    refused(project, task)


@in_modes(*MODES)
def test_node_packages_of_the_agents_and_of_the_users_are_found(project, permissions):
    project.commit({".gitignore": "node_modules/\n", "packages/own/total": "2\n"})
    project.write({"node_modules/old/package.json": "{}"})
    Path(project.repo, "node_modules/own").symlink_to("../packages/own")
    install = "mkdir node_modules/new; echo {} > node_modules/new/package.json"
    options = {
        "check": "ls node_modules/old node_modules/new && grep 2 node_modules/own/total",
        "permissions": permissions,
    }
    good, bad = (project.done(shell(install), write(name, ""), finish(), **options) for name in "ab")
    project.commit({"later.txt": "x\n"})
    land(project, good)
    for name in ("first", "second"):
        project.write({f"node_modules/{name}/package.json": "{}"})
        task = wrote(project, {name: ""}, check=f"ls node_modules/{name}", permissions=permissions)
        project.commit({"later.txt": name})
        land(project, task)
    project.commit({"packages/own/total": "3\n"})
    refused(project, bad)


def test_the_set_up_is_run_again_before_a_task_is_blamed(project):
    project.commit({".gitignore": "node_modules/\n", "schema/a": "old\n"})
    trust(project, 'setup = "mkdir -p node_modules; cp schema/* node_modules"')
    first = wrote(project, {"first": ""}, check="true")
    regenerate = shell("echo new | tee schema/a node_modules/a")
    second = project.done(regenerate, finish(), check="grep new node_modules/a")
    project.commit({"later.txt": "x\n"})
    land(project, first)
    land(project, second)


def test_with_no_such_cause_there_is_no_further_run(project):
    install_shop(project, project.repo / ".venv")
    project.write({"node_modules/old/package.json": "{}"})
    count = project.folder / "count"
    check = f"printf x >> {count}; python -c 'import dependency' && test ! -e left -o ! -e right"
    left, right = (wrote(project, {name: ""}, check=check) for name in ("left", "right"))
    project.commit({"later.txt": "x\n"})
    land(project, left)
    count.write_text("")
    refused(project, right)
    assert count.read_text() == "x"


@in_modes("unconfined", "bubblewrap")
def test_a_check_that_asks_for_its_branch_has_one(project, permissions):
    project.commit({"build.sh": "git symbolic-ref --short HEAD\n"})
    checks = {"a": "sh build.sh", "b": 'test -n "$(git branch --show-current)"', "c": "git rev-parse HEAD"}
    tasks = [wrote(project, {name: ""}, check=check, permissions=permissions) for name, check in checks.items()]
    project.commit({"later.txt": "x\n"})
    for task in tasks:
        land(project, task)
    assert is_tidy(project)
