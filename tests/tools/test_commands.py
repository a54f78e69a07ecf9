import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.tools.commands import RunPython, RunShell
from sessions.tools.grants import is_granted, offered_grant, only_reads


@pytest.mark.parametrize(
    ("command", "grant"),
    [
        ("npm test -- --watch=false", "npm test"),
        ("npm run build", "npm run build"),
        ("git status --short", "git status"),
        ("git commit -m 'Fix (it); now'", "git commit"),
        ("pytest -q tests/a.py::test[1]", "pytest"),
        (".venv/bin/python -m pytest -q", ".venv/bin/python -m pytest"),
        ("python3 manage.py test", "python3 manage.py"),
        ("uv run pytest -x", "uv run pytest"),
        ("npx tsc --noEmit", "npx tsc"),
        ("cargo run --release", "cargo run"),
        ("./build.sh 'a b'", "./build.sh 'a b'"),
    ],
)
def test_the_offered_prefix_names_the_job(command, grant):
    assert offered_grant(command) == grant and is_granted(command, [grant])


@pytest.mark.parametrize(
    "command",
    ["", "bash", "/bin/sh -c ls", "python -c 'print(1)'", "node", "uv run python", "uv run --with x y", "npx", "git",
     "git -c a=b status", "git push", "sudo ls", "env ls", "A=1 ls", "xargs ls", "rm -r build", "ls | wc", "ls 'open"],
)  # fmt: skip
def test_no_prefix_is_offered_that_could_mean_anything(command):
    assert offered_grant(command) is None


@pytest.mark.parametrize(
    "tail",
    ["; ls", " && ls", " | ls", " & ls", "\nls", "\rls", " > f", " < f", " $(ls)", " `ls`", ' "$(ls)"', " <(ls)", " $X",
     "ing", " \\' ; ls \\'", " # '\nls '", ' "\\"" ; ls "\\""'],
)  # fmt: skip
def test_a_grant_covers_one_plain_command(tail):
    assert not is_granted(f"npm test{tail}", ["npm test"])


@given(st.text("ab '\"\\;$`\n#-=.", max_size=12))
def test_any_text_is_judged_without_error(tail):
    command = f"tool {tail}"
    grant = offered_grant(command)
    assert grant is None or is_granted(command, [grant])
    assert not only_reads(command)
    assert not is_granted(command, ["", "other", "mcp(tool a)"])


async def test_who_is_asked(job):
    job.grants.append("git status")
    calls = [RunShell(command="git status -s"), RunShell(command="git log"), RunPython(code="print(1)")]
    for permissions, asked in {"ask": [False, True, True], "sandbox": [False] * 3, "full": [False] * 3}.items():
        job.set_up(permissions)
        assert [bool(await call.approval(job)) for call in calls] == asked


async def test_a_failure_shows_its_output_and_status(job):
    outcome = await job.use(RunShell, command="echo no; exit 4")
    assert (outcome.ok, outcome.text) == (False, "no\n[Exit status 4.]")
    assert (job.outputs / outcome.output).read_text() == "no\n"
    assert [(delta.kind, delta.text, delta.call_id) for delta in job.deltas] == [("output", "no\n", "../call/1")]


async def test_a_time_out_says_what_to_do(job):
    outcome = await job.use(RunShell, command="sleep 300", timeout=0.05)
    assert not outcome.ok and "longer `timeout`" in outcome.text


async def test_python_imports_the_worktrees_code(job):
    job.put("mine.py", "ANSWER = 42")
    assert (await job.use(RunPython, code="import mine\nprint(mine.ANSWER)")).text == "42"


async def test_output_is_what_a_terminal_would_show(job):
    printed = r"\033[1;31mFAIL\033(B\033[m a\n 1%%\r50%%\r\033[Kdone\r\n\033]8;;http://a\033\\link\033]8;;\007 N\bN"
    assert (await job.use(RunShell, command=f"printf '{printed}'")).text == "FAIL a\ndone\nlink N"


@pytest.mark.parametrize("command", ["git mv one.txt uno.txt", "echo x > one.txt; git restore one.txt", "git add ."])
async def test_git_that_would_write_in_the_sandbox_is_told_a_way_that_works(job, bubblewrap, command):
    job.set_up("sandbox")
    said = (await job.use(RunShell, command=command)).text
    assert "git show HEAD:PATH > PATH" in said and "outside_sandbox" not in said
    assert (await job.use(RunShell, command="git show HEAD:one.txt > one.txt && git status -s")).text == "[No output.]"


@pytest.mark.parametrize(
    ("command", "reads"),
    [
        *((command, True) for command in ("git log -5 --format='%h | %s' HEAD~3", "git show HEAD:a 2>&1 | head -20")),
        *((command, True) for command in ("ls src && git --no-pager blame a.py; wc -l *.py", "git status")),
        *((command, False) for command in ("git log > a", "git diff --output=a", "git log | tee a", "git log; rm a")),
        *((command, False) for command in ("git log $(rm a)", "git -c core.pager=rm log", "git log & rm a", "lsof")),
        *((command, False) for command in ("git log\nrm a", "git stash", "git show-branch", "cat 'a")),
    ],
)
def test_what_only_reads(command, reads):
    assert only_reads(command) is reads


async def test_output_that_fits_comes_whole(job):
    assert (await job.use(RunShell, command="seq 5000")).text.split() == [str(number) for number in range(1, 5001)]
