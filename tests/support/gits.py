"""Projects that use a newer git than the system's may be. `make programs` fetches one."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.programs import missing

_NEEDED = (2, 54)


@pytest.fixture(scope="session")
def current_git(tmp_path_factory):
    """A folder that holds only git, for the front of PATH."""
    for git in filter(None, (shutil.which("git", path=folder) for folder in os.get_exec_path())):
        said = subprocess.run([git, "version"], capture_output=True, text=True).stdout
        if tuple(map(int, re.findall(r"\d+", said)[:2])) >= _NEEDED:
            folder = tmp_path_factory.mktemp("current-git")
            (folder / "git").symlink_to(git)
            return folder
    return missing("needs git 2.54 or later on PATH; `make programs` fetches one with micromamba")


def use_git(project, folder, *, reftable=False):
    project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"
    if reftable and project.git("rev-parse", "--show-ref-format") != "reftable":
        project.git("refs", "migrate", "--ref-format=reftable")
    return project


@pytest.fixture
def modern(project, current_git):
    return use_git(project, current_git)


@pytest.fixture
def reftable(project, current_git):
    return use_git(project, current_git, reftable=True)


@pytest.fixture(params=["project", "reftable"], ids=["files", "reftable"])
def either(request):
    """A project with the system's git, and one with a current git and a reftable."""
    return request.getfixturevalue(request.param)
