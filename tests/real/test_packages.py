"""From `init` to a merge on real packages: good work is verified and lands, and broken work is refused."""

import functools
import subprocess
import sys

import pytest

from tests.environment.helpers import attempt, is_refused
from tests.real.packages import Package, check_out
from tests.supervisor.merging.helpers import land, refused
from tests.support.modes import enter
from tests.support.scripts import shell

pytestmark = [pytest.mark.real, pytest.mark.timeout(1200)]
VENV = "python3 -m venv .venv && .venv/bin/pip install -q pytest -e ."
PACKAGES = {
    "pip with a .pth file": Package(
        "click==8.5.1", VENV, "src/click/formatting.py", "wrap_text = lambda text, *_, **__: text", active=True
    ),
    "pip with a finder": Package("toolz==1.2.0", VENV, "toolz/itertoolz.py", "frequencies = set", active=True),
    "uv": Package(
        "itsdangerous==2.2.0",
        "uv add --quiet --dev pytest freezegun",
        "src/itsdangerous/encoding.py",
        "base64_decode = want_bytes",
        tool="uv==0.13.15",
    ),
    "Poetry": Package(
        "tomlkit==0.15.3",
        "poetry remove --quiet --lock pytest-cov pyyaml pre-commit mypy sphinx furo && poetry install --quiet",
        "tomlkit/api.py",
        "dumps = repr",
        tool="poetry==2.5.3",
    ),
    "npm": Package(
        "fast-uri@4.2.4", "npm install --no-package-lock", "index.js", "module.exports.equal = () => true", "npm"
    ),
}
# `init` tries the check in the sandbox, so an unconfined case covers bubblewrap too. What pip installs is borrowed in
# the same way with Landlock as with no sandbox, and each sandbox has its own way to lend the cache that Poetry uses.
CASES = [
    ("Poetry", "bubblewrap"),
    ("Poetry", "landlock"),
    ("uv", "unconfined"),
    ("uv", "landlock"),
    ("pip with a .pth file", "bubblewrap"),
    ("pip with a finder", "landlock"),
    ("npm", "unconfined"),
]


@pytest.fixture(scope="session")
def install_tool(tmp_path_factory):
    """Returns the folder for PATH."""

    @functools.cache
    def install(tool):
        folder = tmp_path_factory.mktemp("tool")
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        subprocess.run([*pip, "install", "--quiet", tool], check=True)
        return folder / "bin"

    return install


@pytest.mark.parametrize(("kind", "mode"), CASES)
def test_good_work_lands_and_broken_work_does_not(project, install_tool, kind, mode):
    package, permissions = PACKAGES[kind], enter(project, mode)
    check_out(project, package, install_tool)
    assert "runs a task's own code" in project.cli("init", "--yes").stdout

    def adding(line):
        return attempt(project, shell(f"echo '{line}' >> {package.source}"), permissions=permissions)

    broken, told = adding(package.fault)
    assert is_refused(broken, told), told
    assert "check" in refused(project, broken).refusal

    good, told = adding(package.improvement)
    assert good.ready, (good, told)
    project.commit({"NOTES.md": "The target moves, so the merge is checked again.\n"})
    land(project, good)
    assert project.read(package.source).endswith(f"{package.improvement}\n")
    assert project.git("show", "--name-only", "--format=") == package.source
