"""The small readers of what people type, and of what git and GitHub print."""

import contextlib
import re
import subprocess

from hypothesis import example, given
from hypothesis import strategies as st

from agent_view.views.diffs.patch import read_patch
from goals import Goal
from sessions.code_spans import replace_code
from sessions.errors import AgentViewError
from sessions.reports import FileChange, Patch
from sessions.store import Store
from sessions.supervisor.core.mentions import attachments_for
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.github.issue_goal import goal_for
from sessions.supervisor.github.issues import FiledIssue
from sessions.supervisor.search.matching import Findable, reasons, terms_of
from sessions.task import Task
from sessions.times import moment_of
from tests.fuzz.damage import examples, spliced

NOW = 1_800_000_000
TIMES = ["1h 30m ago", "friday at 6:30 pm", "2026-12-30T18:00+01:00", "1700000000.5", "0001-01-01 00:00"]


@examples(100)
@given(spliced(TIMES, [*"09:.-+ ٣²\0\ud800", "am", "w", "e9", "nan"]) | st.floats())
@example("1" * 100_000 + "h")
def test_a_time_is_in_the_past_or_is_refused(given):
    with contextlib.suppress(AgentViewError):
        assert 0 <= moment_of(given, NOW) <= NOW


@examples(60)
@given(st.text('ab1 "ßﬁİ\u0301\0\n^./%_', max_size=12))
def test_a_search_finds_its_own_words(text):
    with contextlib.suppress(AgentViewError):
        assert reasons([Findable("prompt", f"{'ß ' * 30}{text}")], terms_of(text))


@examples(100)
@given(st.lists(st.sampled_from(["`", "``", "\\", "a", "\n"])).map("".join))
def test_code_spans_are_those_of_the_plain_pattern(text):
    plainly = re.sub(r"(?s)\\.|(?<!`)(`++).+?(?<!`)\1(?!`)", lambda code: f"<{code[0]}>", text)
    assert replace_code(text, lambda code: f"<{code}>") == plainly


@examples(60)
@given(spliced(["See @@k222, and `@@k222`.\n```\n@@k2 = 1\n```\n"], [*"@`~\n\0 k2./é>", "@@", "@@agent/", "@@k22"]))
def test_a_mention_names_a_task_or_is_refused(tmp_path, text):
    place = dict.fromkeys(("repo", "git_dir", "worktree", "target", "base"), "")
    with contextlib.closing(Store(tmp_path / "tasks.db")) as store:
        store.save(Task(id="k222", title="Work", goal=Goal("Work"), branch="agent/work-k222", **place), [])
        try:
            found = [each.task for each in attachments_for(TaskRegistry(store), text)]
        except AgentViewError as error:
            assert "names no task" in str(error)
        else:
            assert not found or (found == ["k222"] and "@@k2" in text)


ISSUE = "It fails.\n\n- [ ] Fix `a<b`\n\n| a |\n| - |\n| [b][c] |\n\n```\nx\n```\n\n[c]: /d\n"


@examples(60)
@given(spliced([ISSUE], [*"\n\r\t\0\x0b\u2028\u200b`[]>|\\", "- [ ] ", "<!--", "-->", "    ", "(check: `x`)"]))
def test_an_issue_stays_a_quotation(body):
    goal = goal_for(FiledIssue(1, "Title", "https://example.invalid/a/b/issues/1", body=body), "")
    quotation = goal.objective.rpartition("\n\n")[0].splitlines()[1:]
    assert all(line.startswith(">") for line in quotation)
    assert not any(item.check or "(check: " in item.text for item in goal.items)


lines = st.lists(st.sampled_from(["a", "", "\r", "\\ No", "diff --git a", "@@ -1 +1 @@", "++ b", "\x0c\u2028\x85"]))


@examples(40)
@given(lines, lines)
def test_a_patch_has_each_side_whole(tmp_path, old, new):
    sides = {"old": "\n".join(old), "new": "\n".join(new)}
    for name, text in sides.items():
        (tmp_path / name).write_bytes(text.encode())
    command = ["git", "diff", "--no-index", "--no-ext-diff", "--no-color", "-U999", *sides]
    printed = subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True).stdout.decode()
    change = FileChange(path="new", status="modified")
    (file,) = read_patch(Patch(tree="", files=(change,), text=printed))
    for name, text in sides.items() if printed else ():
        numbers = [number for line in file.lines if (number := getattr(line, name))]
        assert numbers == list(range(1, text.count("\n") + bool(text.rpartition("\n")[2]) + 1))
