"""A patch's text has a section for each file that is not too large, and no other."""

import re

import pytest

from sessions.workspace.git import diffs
from sessions.workspace.git.gateway import Git


@pytest.mark.parametrize(("large", "small"), [("data", "data/small"), ("data/large", "data")])
def test_a_large_file_that_makes_way_for_another_shifts_no_section(project, large, small):
    before = project.commit({large: "x\n" * diffs.MAX_FILE_BYTES})
    project.git("rm", "--quiet", large)
    project.write({small: "small\n", "two.txt": "changed\n"})
    project.git("add", "--all")
    patch = diffs.patch(Git(project.repo, project.env), before, project.git("write-tree"))
    shown = [file.path for file in patch.files if file.path not in patch.too_large]
    assert re.findall(r"^diff --git a/(\S+)", patch.text, re.MULTILINE) == shown == ["two.txt"]
