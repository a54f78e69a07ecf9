import unicodedata

import pytest

from sessions.tools.search import MAX_RESULTS, Search
from sessions.tools.tool import ToolError
from tests.support.programs import needs


async def text(job, tool, **arguments):
    return (await job.use(tool, **arguments)).text


async def test_search_sees_new_files_and_not_ignored_ones_whatever_the_config(job):
    for setting in ("grep.column", "color.grep", "grep.fullName", "submodule.recurse"):
        job.project.git("config", setting, "always" if "color" in setting else "true")
    for name in ("src/é.py", "src/deep/b.ts", ".env", "local/c.py"):
        job.put(name, "x\r\n-needle 42\r\n")
    assert await text(job, Search, pattern=r"-needle \d+") == "src/deep/b.ts:2:-needle 42\nsrc/é.py:2:-needle 42"
    for narrowed in ({"glob": "*.{ts,js}"}, {"glob": "src/**/*.ts"}, {"path": "src/deep"}, {"path": "src/deep/b.ts"}):
        assert await text(job, Search, pattern="needle", **narrowed) == "src/deep/b.ts:2:-needle 42"
    assert "Nothing found" in await text(job, Search, pattern="absent")
    with pytest.raises(ToolError, match=r"parenthes.*set `literal`"):
        await job.use(Search, pattern="(")


async def test_an_empty_pattern_lists_the_files_that_are_there(job):
    (job.worktree / "two.txt").unlink()
    job.put("src/new.py", "")
    job.put(".env", "")
    assert (await text(job, Search, pattern="")).split() == [".gitignore", "one.txt", "src/new.py"]
    assert await text(job, Search, pattern="", glob="*.py") == "src/new.py"


async def test_a_glob_may_repeat_the_path_or_name_a_missing_folder(job):
    job.put("a/b/c.py", "needle\n")
    for glob in ("a/b/*.py", "b/*.py"):
        assert await text(job, Search, pattern="needle", path="a", glob=glob) == "a/b/c.py:1:needle"
    assert (await text(job, Search, pattern="needle", glob="no/where/*.py")).startswith("Nothing found")


async def test_search_is_bounded_and_says_where_the_rest_is(job):
    job.put("a/many", "hit\n" * 1000)
    job.put("z/long", "hit" * 100_000)
    lines = (await text(job, Search, pattern="hit")).splitlines()
    assert len(lines) == MAX_RESULTS + 1 and "801 more, in a/many, z/long" in lines[-1]
    assert len(await text(job, Search, pattern="hit", path="z")) < 400


async def test_what_git_tracks_is_searched_under_an_ignore_rule_and_in_submodules(job):
    project, module = job.project, job.project.folder / "module"
    project.git("clone", "--quiet", str(project.repo), str(module))
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(module), "sub", cwd=job.worktree)
    project.git("config", "--remove-section", "submodule.sub")
    job.put("local/kept.py", "two\n")
    job.put("local/loose.py", "two\n")
    project.git("add", "--force", "local/kept.py", cwd=job.worktree)
    found = (await text(job, Search, pattern="two")).split()
    assert found == ["local/kept.py:1:two", "sub/two.txt:1:two", "two.txt:1:two"]
    assert (await text(job, Search, glob="two.*")).split() == ["sub/two.txt", "two.txt"]


@pytest.mark.parametrize("folder", [".venv", "web/node_modules", "env", "local"])
async def test_dependencies_and_ignored_folders_are_searched_only_by_name(job, folder):
    job.put("env/pyvenv.cfg", "")
    job.put(f"{folder}/lib/a.py", "needle\n")
    job.put(f"{folder}/lib/empty.py", "")
    assert (await text(job, Search, pattern="needle")).startswith("Nothing found")
    assert "a.py" not in await text(job, Search)
    for path in (folder, f"{folder}/lib", f"{folder}/lib/a.py"):
        assert await text(job, Search, pattern="needle", path=path) == f"{folder}/lib/a.py:1:needle"
    assert (await text(job, Search, path=f"{folder}/lib")).split() == [f"{folder}/lib/a.py", f"{folder}/lib/empty.py"]


async def test_context_case_and_literal(job):
    job.put("f", "1\nF(x)\n3\n4\n5\nf(x)\n")
    assert await text(job, Search, pattern="f(x)", literal=True) == "f:6:f(x)"
    found = await text(job, Search, pattern="f(x)", literal=True, ignore_case=True, context=1)
    assert found.split() == ["f-1-1", "f:2:F(x)", "f-3-3", "--", "f-5-5", "f:6:f(x)"]


async def test_a_match_is_shown_in_its_encoding_and_wherever_it_is_in_a_long_line(job):
    job.put("menu.pas", "title := 'Crème brûlée';\n".encode("cp1252"))
    job.put("min.js", "a;" * 5000 + "needle" + "b;" * 5000)
    assert await text(job, Search, pattern="title") == "menu.pas:1:title := 'Crème brûlée';"
    assert "a;needleb;" in await text(job, Search, pattern="needle")


async def test_a_glob_matches_either_form_of_an_accent(job):
    job.put(name := unicodedata.normalize("NFD", "résumé.md"), "")
    assert await text(job, Search, glob=unicodedata.normalize("NFC", "résumé*")) == name


async def test_a_large_folder_does_not_crowd_the_others_out_of_a_list(job):
    for number in range(MAX_RESULTS + 1):
        job.put(f"data/cases/{number}.json", "")
    job.put("src/app/main.py", "")
    listed = (await text(job, Search)).splitlines()
    assert listed[:-1] == [".gitignore", "data/cases/ (201 files)", "one.txt", "src/app/main.py", "two.txt"]


async def test_saved_output_can_be_searched(job):
    path = job.put("command.txt", "ok\nFAILED a\n", under=job.outputs)
    assert await text(job, Search, pattern="FAILED", path=str(path)) == f"{path}:2:FAILED a"


@pytest.mark.parametrize("permissions", ["full", pytest.param("sandbox", marks=needs("bwrap"))])
async def test_what_read_file_shows_can_be_found(job, permissions, request):
    if permissions == "sandbox":
        request.getfixturevalue("bubblewrap")
    job.set_up(permissions)
    job.put("a.cs", "\ufeffusing X;\r\nclass Foo {\r\n")
    job.put("menu.pas", "title := 'Crème brûlée';\n".encode("cp1252"))
    job.put("long.txt", "漢" * 2000 + "needle École" + "字" * 2000)
    job.put(".gitattributes", "*.lock -diff\n")
    job.put("é.lock", "left-pad\n")
    job.put("blob", "\0left-pad\n")
    job.project.git("add", "é.lock", cwd=job.worktree)
    assert await text(job, Search, pattern=r"^using|Foo \{$") == "a.cs:1:using X;\na.cs:2:class Foo {"
    assert await text(job, Search, pattern="title.*;") == "menu.pas:1:title := 'Crème brûlée';"
    assert await text(job, Search, pattern="left-pad\n", literal=True) == "é.lock:1:left-pad"
    for pattern in ("needle", "école", r"\p{Han}n"):
        assert "漢needle" in await text(job, Search, pattern=pattern, ignore_case=True)
    with pytest.raises(ToolError, match="within one line"):
        await job.use(Search, pattern="a\nb")


@pytest.mark.parametrize(
    ("glob", "found"),
    [("{app,lib}/**/*.{ts,js}", "app/[id]/a.ts lib/b.js"), ("app/[id]/*.ts", "app/[id]/a.ts"), ("!*.ts", "lib/b.js")],
)
async def test_globs_as_models_write_them(job, glob, found):
    for name in ("app/[id]/a.ts", "lib/b.js"):
        job.put(name, "needle\n")
    assert (await text(job, Search, pattern="needle", glob=glob)).replace(":1:needle", "").split() == found.split()


async def test_context_that_does_not_fit_says_where_it_ends(job):
    job.put("f", "needle\n" + f"{'x' * 100}\n" * 1000)
    *_, last, note = (await text(job, Search, pattern="needle", context=1000)).splitlines()
    assert note == f"[Cut short before line {int(last.split('-')[1]) + 1} of f.]"
