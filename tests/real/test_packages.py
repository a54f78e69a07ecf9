"""From `init` to a merge on real packages: good work is verified and lands, and broken work is refused."""

import subprocess
import sys

import pytest

from tests.environment.helpers import attempt, is_refused
from tests.real.packages import TOOLS, Package, check_out
from tests.supervisor.merging.helpers import land, refused
from tests.support.modes import MODES, enter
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
    ),
    "Poetry": Package("tomlkit==0.15.3", "poetry install --quiet", "tomlkit/api.py", "dumps = repr"),
    "npm": Package(
        "fast-uri@4.2.4", "npm install --no-package-lock", "index.js", "module.exports.equal = () => true", "npm"
    ),
}


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", *TOOLS], check=True)
    return folder / "bin"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("package", PACKAGES.values(), ids=PACKAGES)
def test_good_work_lands_and_broken_work_does_not(project, tools, package, mode):
    permissions = enter(project, mode)
    check_out(project, package, tools)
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
