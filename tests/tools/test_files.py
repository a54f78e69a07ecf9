import json
import os
from dataclasses import asdict
from typing import Literal

import pytest
from pydantic import BaseModel

from sessions.plugins import Plugins
from sessions.tools.file_tool import MAX_LOADED_BYTES
from sessions.tools.files import EditFile, WriteFile
from sessions.tools.opening import open_real, replace_file
from sessions.tools.paths import writable
from sessions.tools.reading import ReadFile
from sessions.tools.schema import spec
from sessions.tools.search import Search
from sessions.tools.tool import Tool, ToolError
from sessions.tools.toolbox import working_tools


async def text(job, tool, **arguments):
    return (await job.use(tool, **arguments)).text


async def test_a_file_reads_clean_however_it_was_saved(job):
    job.put("f", b"\xef\xbb\xbfa\r\nb\xff\r\n")
    assert await text(job, ReadFile, path="f") == "1\ta\n2\tb\ufffd\n[The whole file: 2 lines.]"


async def test_pages_add_up_to_the_file(job):
    job.put("f", "".join(f"line {number}\n" for number in range(1, 9001)))
    pages, offset = [], 1
    while offset:
        page, _, footer = (await text(job, ReadFile, path="f", offset=offset)).partition("[")
        pages.append(page)
        assert "of 9000." in footer
        offset = "=" in footer and int(footer.rpartition("=")[2][:-2])
    assert "".join(pages) == "".join(f"{number}\tline {number}\n" for number in range(1, 9001)) and len(pages) == 3
    one = await text(job, ReadFile, path="f", offset=3, limit=1)
    assert one == "3\tline 3\n[Lines 3-3 of 9000. Continue with offset=4.]"
    assert "it has 9000" in await text(job, ReadFile, path="f", offset=9999)


async def test_saved_output_can_be_read_to_the_end_of_a_long_line(job):
    line = "".join(f"{number:05}" for number in range(14_000))
    path = str(job.put("big.txt", f"{line}\x1b[0m\n", under=job.outputs))
    start, footer = (await text(job, ReadFile, path=path)).removeprefix("1\t").split("\n")
    assert f"column={len(start) + 1}" in footer
    rest, _ = (await text(job, ReadFile, path=path, column=len(start) + 1)).removeprefix("1\t").split("\n")
    assert start + rest == line
    with pytest.raises(ToolError, match="outside"):
        await job.use(WriteFile, path=path, content="")


async def test_only_the_start_of_a_huge_file_is_counted(job):
    job.put("f", "line\n" * (MAX_LOADED_BYTES // 5 + 1))
    assert "only its first 10 MB" in await text(job, ReadFile, path="f", limit=1)


async def test_a_missing_file_is_answered_with_names_like_its_own(job):
    job.put("src/parser.py", "")
    for path, meant in (("src/parsers.py", "parser.py"), ("srcs/parser.py", "src")):
        with pytest.raises(ToolError, match=f"there is: {meant}"):
            await job.use(ReadFile, path=path)


async def test_a_path_in_the_checkout_is_answered_with_its_twin(job):
    with pytest.raises(ToolError, match=r"path is one\.txt$"):
        await job.use(ReadFile, path=str(job.project.repo / "one.txt"))


async def test_the_file_tools_share_the_sandboxs_temporary_folder(job, bubblewrap):
    job.set_up("sandbox")
    await job.use(WriteFile, path="/tmp/try/a.py", content="one\n")
    assert (await job.sh(f"cat /tmp/try/a.py; echo two > /tmp/b; ln -s {job.project.repo} /tmp/out")).text == "one\n"
    assert (await text(job, ReadFile, path="/tmp/b")).startswith("1\ttwo\n")
    with pytest.raises(ToolError, match="outside"):
        await job.use(WriteFile, path="/tmp/out/one.txt", content="")


@pytest.mark.parametrize(
    ("path", "why"),
    [("none", "does not exist"), (".", "folder"), ("pipe", "not a file"), ("binary", "binary"), ("a\0", "NUL"),
     ("one.txt/x", "Not a directory"), ("x" * 5000, "too long"), ("loop", "symbolic links")],
    ids=range(8),
)  # fmt: skip
async def test_what_cannot_be_read_is_explained(job, path, why):
    os.mkfifo(job.worktree / "pipe")
    (job.worktree / "loop").symlink_to("loop")
    job.put("binary", b"\0\1")
    with pytest.raises(ToolError, match=why):
        await job.use(ReadFile, path=path)


@pytest.mark.parametrize(
    "path", ["../x", "{repo}/one.txt", "out/one.txt", "link", "dangling", ".git", "sub/.GIT/config"]
)
async def test_file_tools_stay_in_the_worktree(job, path):
    repo = job.project.repo
    for name, target in {"out": repo, "link": repo / "one.txt", "dangling": repo / "new"}.items():
        (job.worktree / name).symlink_to(target)
    uses = {ReadFile: {}, WriteFile: {"content": "x"}, EditFile: {"old": "one", "new": "x"}, Search: {"pattern": "o"}}
    for tool, arguments in uses.items():
        with pytest.raises(ToolError, match=r"outside the worktree|git's own"):
            await job.use(tool, path=path.format(repo=repo), **arguments)
    assert job.project.git("status", "--porcelain") == ""


def test_a_link_made_after_the_check_is_not_followed(job):
    checked = writable(job, "sub/one.txt")
    (job.worktree / "sub").symlink_to(job.project.repo)
    with pytest.raises(OSError):
        replace_file(checked, b"x")
    with pytest.raises(OSError):
        open_real(checked, os.O_RDONLY)
    assert job.project.read("one.txt") == "one\n"


async def test_writing_makes_folders_and_shows_the_change(job):
    outcome = await job.use(WriteFile, path="new/深/f.txt", content="a\nb")
    assert (job.worktree / "new/深/f.txt").read_text() == "a\nb"
    assert outcome.diff == "--- /dev/null\n+++ b/new/深/f.txt\n@@ -0,0 +1,2 @@\n+a\n+b\n"


async def test_edits_keep_the_mark_the_line_ends_the_mode_and_other_bytes(job):
    file = job.put("f", b"\xef\xbb\xbfa\r\nb\r\ncaf\xe9\r\n")
    file.chmod(0o751)
    outcome = await job.use(EditFile, path="f", old="a\nb\n", new="a\n\\1\nc\n")
    assert file.read_bytes() == b"\xef\xbb\xbfa\r\n\\1\r\nc\r\ncaf\xe9\r\n"
    assert "-b\n+\\1\n+c\n" in outcome.diff
    await job.use(WriteFile, path="f", content="x\ny\n")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"\xef\xbb\xbfx\r\ny\r\n", 0o751)


async def test_an_edit_must_be_unique_unless_it_is_for_all(job):
    file = job.put("f", "a\nb\na\n")
    with pytest.raises(ToolError, match=r"2 times \(lines 1, 3\)"):
        await job.use(EditFile, path="f", old="a", new="c")
    await job.use(EditFile, path="f", old="a", new="c", all=True)
    assert file.read_text() == "c\nb\nc\n"


async def test_matches_that_overlap_are_not_unique(job):
    path = job.put("f", "a\r\nx\r\nx\r\nx\r\n")
    with pytest.raises(ToolError, match="lines 2, 3"):
        await job.use(EditFile, path="f", old="x\nx", new="y")
    await job.use(EditFile, path="f", old="\nx\nx\nx", new="\ny")
    assert path.read_bytes() == b"a\r\ny\r\n"


async def test_null_stands_for_an_argument_left_out(job):
    assert await text(job, ReadFile, path="one.txt", offset=None, limit=None) == "1\tone\n[The whole file: 1 line.]"


async def test_a_miss_shows_the_nearest_text(job):
    job.put("f", "def a():\n\treturn compute(1)\n\ndef b():\n\treturn compute(1)\n")
    with pytest.raises(ToolError, match=r"line 4:\ndef b\(\):\n\treturn compute\(1\)"):
        await job.use(EditFile, path="f", old="def b():\n    return compute(2)", new="")


@pytest.mark.parametrize(
    ("old", "advice"),
    [("1\tif a:\n2\t\tb = 5\xa0km", "without the line numbers"), ("if a:\n    b = 5 km", r"'\\tb = 5\\xa0km'")],
)
async def test_a_miss_names_a_cause_that_is_hard_to_see(job, old, advice):
    job.put("f", "if a:\n\tb = 5\xa0km\n")
    with pytest.raises(ToolError, match=advice):
        await job.use(EditFile, path="f", old=old, new="")


async def test_an_edit_deep_in_a_long_file_shows_its_own_lines(job):
    job.put("f", "same\n" * 200_000 + "old\n" + "same\n" * 200_000)
    hunk = "@@ -199998,7 +199998,7 @@\n" + " same\n" * 3 + "-old\n+new\n" + " same\n" * 3
    assert (await job.use(EditFile, path="f", old="old", new="new")).diff == f"--- a/f\n+++ b/f\n{hunk}"


async def test_a_huge_file_is_not_edited(job):
    job.put("f", b"x" * (MAX_LOADED_BYTES + 1))
    with pytest.raises(ToolError, match="over 10 MB"):
        await job.use(EditFile, path="f", old="x", new="y")


def test_the_definitions_are_small(job):
    assert len(json.dumps([asdict(spec(tool)) for tool in working_tools(job.config, Plugins())])) < 2500


def test_a_schema_has_no_titles_references_or_nulls():
    class Node(BaseModel):
        title: Literal["only"]
        below: "list[Node] | None" = None

    class Plant(Tool):
        """Plant a
        tree."""

        name = "plant"
        root: Node

    node = {"title": {"type": "string", "enum": ["only"]}, "below": {"type": "array", "items": {"type": "object"}}}
    root = {"type": "object", "required": ["title"], "properties": node}
    parameters = {"type": "object", "required": ["root"], "properties": {"root": root}}
    assert asdict(spec(Plant)) == {"name": "plant", "description": "Plant a tree.", "parameters": parameters}
