"""Other installs of Agent View beside the one under test: the first release, or a copy of this one to tamper with."""

import io
import shutil
import subprocess
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIRST_RELEASE = "24a7f9a"
PACKAGES = ("agent_view", "goals", "sessions")


class Install:
    """Its libraries are borrowed from the tests' environment, whose link to the checkout does not come along."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder, self.python = folder, str(folder / "bin/python")
        (self.packages,) = folder.glob("lib/*/site-packages")
        (self.packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    @classmethod
    def of_this_code(cls, folder):
        install = cls(folder)
        for name in PACKAGES:
            shutil.copytree(ROOT / name, install.packages / name)
        return install

    @classmethod
    def of_first_release(cls, folder):
        packed = subprocess.run(["git", "archive", FIRST_RELEASE, *PACKAGES], cwd=ROOT, capture_output=True)
        if packed.returncode:
            pytest.skip(f"This clone lacks {FIRST_RELEASE}. Run `git fetch --unshallow`.")
        install = cls(folder)
        with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as tar:
            tar.extractall(install.packages, filter="data")
        return install

    def edit(self, file, old, new):
        path = self.packages / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def add_plugin(self, source):
        """The source's class `Added`, as pip would leave it."""
        (self.packages / "added.py").write_text(source)
        (about := self.packages / "added-1.dist-info").mkdir()
        (about / "METADATA").write_text("Metadata-Version: 2.1\nName: added\nVersion: 1\n")
        (about / "entry_points.txt").write_text("[agent_view.plugins]\nadded = added:Added\n")

    def start(self, project, *args):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.python, "-P", *map(str, args)], cwd=project.repo, env=project.env, **pipes)

    def run(self, project, *args):
        out, err = (process := self.start(project, *args)).communicate()
        assert process.returncode == 0, err
        return out

    def cli(self, project, *args):
        return self.run(project, "-m", "agent_view", *args)
