"""However the user's environment names their checkout, a task's commands run the task's files.

A check that fails on the checkout and passes on the task's mended files has looked at those. Landlock borrows a virtual
environment as an unconfined task does, so it has a case only where it must also be let in.
"""

import sys
from pathlib import Path

import pytest

from sessions.events import CheckRan
from tests.environment.helpers import TOTAL_IS_TWO, activate, attempt, commit_all, install_shop, is_refused, sh
from tests.supervisor.merging.helpers import files_in, land, program
from tests.supervisor.worktrees.helpers import trust
from tests.support.modes import MODES, in_modes
from tests.support.programs import needs
from tests.support.scripts import finish, shell, use, write

MEND, BREAK = write("src/shop/__init__.py", "TOTAL = 2\n"), write("src/shop/__init__.py", "TOTAL = 30\n")


@pytest.mark.parametrize(
    ("permissions", "where"),
    [
        *(("unconfined", where) for where in ("active", "inactive", "elsewhere", "finder", "on PATH", "included")),
        *(("bubblewrap", where) for where in ("active", "elsewhere", "included")),
        *(("landlock", where) for where in ("active", "elsewhere")),
    ],
    indirect=["permissions"],
)
def test_an_editable_install_leads_to_the_tasks_files(project, permissions, where):
    venv = project.folder / "user/venvs/shop" if where == "elsewhere" else project.repo / ".venv"
    install_shop(project, venv, finder=where == "finder")
    if where == "on PATH":
        project.env["PATH"] = f"{venv}/bin:{project.env['PATH']}"
    elif where == "included":
        project.commit({".worktreeinclude": ".venv/\n"})
    elif where != "inactive":
        activate(project, venv)
    before = files_in(venv)
    turns = (MEND, shell("run-tests"), use("run_python", code=f"import dependency; {TOTAL_IS_TWO}"))
    task, told = attempt(project, *turns, check="run-tests", permissions=permissions)
    assert task.ready and told[1:] == ["[No output.]"] * 2, told
    land(project, task)
    assert {name: text for name, text in files_in(venv).items() if not name.endswith(".pyc")} == before


def test_it_holds_when_each_command_is_asked_for(project):
    install_shop(project, project.repo / ".venv", 2)
    activate(project, project.repo / ".venv")
    assert is_refused(*attempt(project, BREAK, check="run-tests", permissions="ask"))


@in_modes("unconfined", "bubblewrap")
def test_a_module_that_the_task_deleted_is_not_found_in_the_checkout(project, permissions):
    install_shop(project, project.repo / ".venv", 2, finder=True)
    activate(project, project.repo / ".venv")
    assert is_refused(*attempt(project, shell("rm -r src/shop"), check="run-tests", permissions=permissions))


@in_modes("unconfined", "bubblewrap")
def test_an_environment_that_is_no_virtual_one_as_condas(project, permissions):
    prefix = project.folder / "user/conda/envs/shop"
    install_shop(project, prefix)
    (prefix / "conda-meta").mkdir()
    project.env |= {"CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": "shop"}
    project.env["PATH"] = f"{prefix}/bin:{project.env['PATH']}"
    assert attempt(project, MEND, check="run-tests", permissions=permissions)[0].ready


@in_modes("unconfined", "bubblewrap")
def test_a_set_up_installs_nothing_into_condas_environment(project, permissions):
    prefix = project.folder / "user/conda/envs/shop"
    install_shop(project, prefix)
    editable = "open(site.getsitepackages()[0] + '/shop.pth', 'w').write(os.path.abspath('src'))"
    program(prefix / "bin/pip", "").write_text(f"#!{prefix}/bin/python\nimport os, site\n{editable}\n")
    project.env |= {"CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": "shop"}
    project.env["PATH"] = f"{prefix}/bin:{project.env['PATH']}"
    before = files_in(prefix)
    trust(project, 'setup = "pip install -e ."')
    options = {"check": f"python -c '{TOTAL_IS_TWO}'", "permissions": permissions}
    assert attempt(project, MEND, **options)[0].ready
    assert files_in(prefix) == before


@in_modes("unconfined", "bubblewrap")
def test_what_the_set_up_installed_displaces_the_users_environment(project, permissions):
    install_shop(project, project.repo / ".venv")
    activate(project, project.repo / ".venv")
    before = files_in(project.repo / ".venv")
    editable = 'echo "$PWD/src" > "$(python -c \'import site; print(site.getsitepackages()[0])\')/shop.pth"'
    program(project.repo / "bootstrap", f"{sys.executable} -m venv --without-pip .venv\n{editable}")
    commit_all(project)
    trust(project, 'setup = "./bootstrap"')
    options = {"check": f"python -c '{TOTAL_IS_TWO}'", "permissions": permissions}
    task, told = attempt(project, shell("python -c 'import dependency'"), MEND, **options)
    assert task.ready and "No module named 'dependency'" in told[0]
    assert files_in(project.repo / ".venv") == before


@in_modes(*MODES)
def test_paths_in_the_checkout_lead_to_the_tasks(project, permissions):
    program(project.repo / "bin/report", "exit 3")
    commit_all(project)
    (project.folder / "user/bin").mkdir()
    (project.folder / "user/bin/linked").symlink_to(project.repo / "bin/report")
    project.env["PATH"] = f"{project.repo}/bin:{project.folder}/user/bin:{project.env['PATH']}"
    project.env["TOOLS"] = f"{project.repo}/bin"
    mend, check = shell("echo exit 0 > bin/report"), "report && $TOOLS/report && linked"
    task, told = attempt(project, mend, check=check, permissions=permissions)
    assert task.verified, told


def test_a_variable_keeps_naming_a_file_that_only_the_checkout_has(project):
    project.write({"local/shop.db": "rows\n"})
    project.env["DATABASE"] = f"{project.repo}/local/shop.db"
    assert attempt(project, shell("cat $DATABASE"))[1] == ["rows"]


@in_modes(*MODES)
@needs("node")
def test_a_workspaces_packages_are_the_tasks(project, permissions):
    test = "require('assert').equal(require('@shop/total') + require('left-pad'), 3)"
    project.commit({".gitignore": "node_modules\n", "packages/total/index.js": "module.exports = 1", "test.js": test})
    project.write({"node_modules/left-pad/index.js": "module.exports = 1"})
    sh(project, "mkdir node_modules/@shop && ln -s ../../packages/total node_modules/@shop/total")
    options = {"check": "node test.js", "permissions": permissions}
    task, _ = attempt(project, write("packages/total/index.js", "module.exports = 2"), **options)
    assert task.ready and task.diff.files == 1
    land(project, task)


@in_modes(*MODES)
def test_a_task_never_changes_what_it_borrows(project, permissions):
    packages = install_shop(project, project.repo / ".venv")
    project.commit({".gitignore": ".venv/\nnode_modules/\n"})
    project.write({"node_modules/left-pad/index.js": "theirs\n"})
    before = files_in(project.repo)
    own = packages.relative_to(project.repo)
    meddle = f"echo x > node_modules/left-pad/index.js; echo x > {own}/dependency.py; rm -r node_modules .venv/bin/*"
    attempt(project, shell(meddle), permissions=permissions)
    assert files_in(project.repo) == before


@in_modes(*MODES)
def test_what_one_task_installs_lasts_and_is_its_alone(project, permissions):
    project.commit({".gitignore": "node_modules/\n"})
    project.write({"node_modules/left-pad/index.js": "theirs\n"})
    look = shell("ls node_modules")
    script = project.model.script(shell("mkdir node_modules/extra"), finish(), look, finish())
    task = project.rest(project.start(script, permissions=permissions))
    project.client.continue_(task.id, "Once more")
    project.rest(task)
    assert script.seen[-1].results[-1].split() == ["extra", "left-pad"]
    assert attempt(project, look, permissions=permissions)[1] == ["left-pad"]


def test_the_file_tools_read_borrowed_files_but_do_not_write_them(project, confined):
    project.commit({".gitignore": "node_modules/\n"})
    project.write({"node_modules/left-pad/index.js": "theirs\n"})
    name = "node_modules/left-pad/index.js"
    _, told = attempt(project, use("read_file", path=name), write(name), permissions=confined)
    assert "theirs" in told[0] and "no change would land" in told[1]
    assert project.read(name) == "theirs\n"


@in_modes("bubblewrap")
def test_the_path_that_a_command_prints_is_good_for_the_file_tools(project, permissions):
    turns = (shell("pwd"), lambda seen: write(f"{seen.results[0]}/new.txt"))
    task, _ = attempt(project, *turns, permissions=permissions)
    assert Path(task.worktree, "new.txt").exists() and not (project.repo / "new.txt").exists()


def test_a_command_that_is_let_out_keeps_the_tasks_dependencies(project, confined):
    install_shop(project, project.repo / ".venv")
    activate(project, project.repo / ".venv")
    outside = shell("run-tests && touch ~/was-here", outside_sandbox="To write a setting")
    task = project.rest(project.start(project.model.script(MEND, outside, finish()), permissions=confined), None)
    project.client.approve(task.id)
    project.rest(task)
    assert (project.folder / "user/was-here").exists()


@in_modes("unconfined", "bubblewrap")
def test_the_version_file_of_an_editable_install_comes_along(project, permissions):
    install_shop(project, project.repo / ".venv")
    project.commit({".gitignore": ".venv/\n_version.py\n"})
    project.write({"src/shop/_version.py": "TOTAL = 2\n"})
    work = write("src/shop/__init__.py", "from shop._version import TOTAL\n")
    task, _ = attempt(project, work, check="run-tests", permissions=permissions)
    assert task.ready and len(project.events(task, CheckRan)) == 1
