"""A rename by case alone. On Linux, the file system that ignores case is an NTFS image."""

import os
import shutil
import subprocess

import pytest

from tests.supervisor.merging.helpers import land, refused
from tests.support.mounting import rerun_in_namespace
from tests.support.programs import needs
from tests.support.project import Project
from tests.support.scripts import finish, shell

RENAME = "git mv one.txt One.txt && git mv docs moved && git mv moved Docs"


def renames_land_and_are_taken_back(project):
    project.commit({"docs/a.txt": "a\n"})
    task = land(project, project.done(shell(RENAME), finish()))
    assert {"One.txt", "Docs/a.txt"} <= set(project.git("ls-files").split())
    assert (project.read("One.txt"), project.git("status", "--porcelain")) == ("one\n", "")
    project.client.unmerge(task.id)
    assert {"one.txt", "docs/a.txt"} <= set(project.git("ls-files").split())
    assert (project.read("docs/a.txt"), project.git("status", "--porcelain")) == ("a\n", "")
    project.write({"one.txt": "mine\n"})
    assert "one.txt" in refused(project, task).refusal


@needs
def test_it_lands_where_case_is_ignored(request, tmp_path, shared_home, model):
    (disk := tmp_path / "disk").mkdir()
    if (tmp_path / "DISK").exists():
        return renames_land_and_are_taken_back(Project(disk, shared_home, model))
    if os.getuid() or not (os.access("/dev/fuse", os.W_OK) and shutil.which("mkntfs") and shutil.which("lowntfs-3g")):
        pytest.skip("needs a file system that ignores case, or root with FUSE and ntfs-3g")
    if rerun_in_namespace(request.node):
        return None
    with (image := tmp_path / "image").open("wb") as file:
        file.truncate(32 << 20)
    subprocess.run(["mkntfs", "--force", "--fast", image], check=True, capture_output=True)
    if subprocess.run(["lowntfs-3g", "-o", "ignore_case", image, disk]).returncode:
        pytest.skip("FUSE cannot mount here")
    try:
        return renames_land_and_are_taken_back(Project(disk, shared_home, model))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_file_of_the_users_with_the_new_spelling_is_in_the_way(project):
    if (project.repo / "ONE.txt").exists():
        pytest.skip("needs a file system that tells the two apart")
    task = project.done(shell("git mv one.txt One.txt"), finish())
    (project.repo / "One.txt").hardlink_to(project.repo / "one.txt")
    assert "One.txt" in refused(project, task).refusal
