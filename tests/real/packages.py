"""Published packages, fetched with their own tests and set up as their developers would have them."""

import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

from tests.environment.helpers import activate, commit_all, sh

_IGNORED = ".venv/\nnode_modules/\n__pycache__/\n*.egg-info/\n.pytest_cache/\n"
_FOR_REGISTRIES = ("PIP_", "UV_", "NPM_", "SSL_", "REQUESTS_", "NODE_EXTRA_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_PYTHONS = Path(sys.executable).resolve().parent  # a version manager's shim would not work from a scratch home


@dataclass(frozen=True)
class Package:
    name: str  # with its version, as its registry takes it
    install: str
    source: str  # a file that its tests depend on
    fault: str  # a line that, at the end of that file, leaves it loadable but wrong
    registry: str = "pypi"
    active: bool = False  # the developer has activated `.venv`
    tool: str | None = None  # what `install` needs from PyPI, with its version

    @property
    def improvement(self):
        return "const ANSWER = 42" if self.registry == "npm" else "ANSWER = 42"


def check_out(project, package, install_tool):
    """Make the project's repository that package's, with its dependencies installed."""
    project.env |= {name: value for name, value in os.environ.items() if name.upper().startswith(_FOR_REGISTRIES)}
    folders = [_PYTHONS, *([install_tool(package.tool)] if package.tool else []), project.env["PATH"]]
    project.env["PATH"] = os.pathsep.join(map(str, folders))
    project.env["TMPDIR"] = str(project.folder / "user")  # or its pytest would tidy the folders of this one
    (download := project.folder / "download").mkdir()
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", package.name.split("=")[0]]
    subprocess.run([*(["npm", "pack"] if package.registry == "npm" else pip), package.name], cwd=download, check=True)
    with tarfile.open(next(download.iterdir())) as archive:
        archive.extractall(download / "files", filter="data")
    project.git("rm", "--quiet", "one.txt", "two.txt")
    shutil.copytree(next((download / "files").iterdir()), project.repo, dirs_exist_ok=True)
    project.write({".gitignore": _IGNORED})
    sh(project, package.install)
    commit_all(project)
    if package.active:
        activate(project, project.repo / ".venv")
