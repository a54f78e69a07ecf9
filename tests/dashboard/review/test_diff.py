from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from agent_view.tui.panes.review.pane import DiffPane
from agent_view.tui.panes.review.rows import Page, SplitRow, UnifiedRow
from agent_view.tui.panes.review.view import DiffView
from agent_view.views.diffs.patch import FileDiff, Line, read_patch
from agent_view.views.diffs.words import changed_words
from sessions.reports import FileChange
from sessions.text import spelled_out
from tests.support.scripts import ask, finish, shell, write


def by_hand(project, files):
    """A finished task whose worktree was then given these files."""
    task = project.done(finish())
    for name, data in files.items():
        Path(task.worktree, name).write_bytes(data)
    return task


async def comment(user, text):
    await user.press("enter")
    await user.sees("Comment on")
    await user.type(text)
    await user.press("enter")
    await user.sees(f"┃ {text.splitlines()[0]}")


async def test_every_kind_of_change_is_shown_under_its_own_file(project, opened):
    project.commit({"old.txt": "same\n" * 20, "run.sh": "true\n", "link": "was a file\n"})
    changes = (
        "mv old.txt new.txt; chmod +x run.sh; rm link two.txt; ln -s one.txt link; touch empty; printf 'a\\0b' > blob;"
        "seq 400000 > huge.txt; printf 'diff --git x\\n@@ -1 +1 @@\\nlast' > z.txt"
    )
    task = project.done(shell(changes), finish())
    async with opened(DiffPane(project.client), task, (120, 60)) as user:
        await user.sees("8 files", "old.txt → new.txt", "Renamed, with the same contents.", "Mode 100644 → 100755.")
        await user.sees("A binary file, added.", "An empty file.", "Too large to show here: 400,000 changed lines.")
        await user.sees("- was a file", "A symbolic link.", "- two", "2 + @@ -1 +1 @@", "3 + last ⊘ no newline")


async def test_nothing_in_a_line_is_hidden_or_taken_as_markup(project, opened):
    text = "[/x] list[int] \x1b[2J\u202e\n" + "界" * 50 + "end\n" + "x" * 200 + "tail\n"
    task = by_hand(project, {"[b]a\x1b.py": text.encode() + b"\xff\n"})
    async with opened(DiffPane(project.client), task) as user:
        await user.sees("[b]a␛.py", "[/x] list[int] ␛[2J\ufffd", "end", "tail")
        assert user.screen.count("界") == 50


def test_windows_line_ends_show_only_where_they_are_mixed(project):
    task = by_hand(project, {"dos.txt": b"a\r\nb\r\nc", "one.txt": b"one\r\n"})
    dos, converted = read_patch(project.client.diff(task.id))
    assert [line.text for line in dos.hunks[0].lines] == ["a", "b", "c"]
    assert [line.text for line in converted.hunks[0].lines] == ["one", "one␍"]


def test_a_file_can_be_read_as_far_as_any_of_its_lines(project):
    project.commit({"long.txt": "".join(f"{number}\n" for number in range(30))})
    task = by_hand(project, {"long.txt": b"".join(b"%d\n" % number for number in range(1, 29)) + b"last"})
    patch = project.client.diff(task.id)

    def read(**limit):
        return [(it.sign, it.number, it.text, it.unterminated) for it in read_patch(patch, **limit)[0].lines]

    whole = read()
    assert len(whole) == 9 and whole[-1] == ("+", 29, "last", True)
    assert [read(most=most) for most in range(1, 11)] == [whole[:most] for most in range(1, 11)]


def test_changed_words_are_those_that_the_likeliest_rival_lacks():
    text = "total = price * count + tax"
    marked = changed_words(text, ["import os", "total = price * amount + tax"])
    assert [text[start:end] for start, end in marked] == ["count"]
    assert changed_words(text, ["something else entirely"]) == []


@given(st.text("ab 界é\u0301👩\u200d\ufe0f\x1b", max_size=60), st.integers(8, 60), st.booleans())
def test_a_row_is_as_high_as_it_says(text, width, split):
    file, page = FileDiff(FileChange(path="a", status="modified"), [], ""), Page(width, 3)
    line = Line("+", spelled_out(text), None, 1)
    row = SplitRow(file, None, line) if split else UnifiedRow(file, line)
    assert len(row.draw(page)) == row.height(page)


async def test_side_by_side_keeps_the_cursor_on_its_line(project, opened):
    project.commit({"n.txt": "".join(f"old {n}\n" for n in range(100))})
    task = by_hand(project, {"n.txt": "".join(f"new {n}\n" for n in range(100)).encode()})
    async with opened(DiffPane(project.client), task) as user:
        await user.sees("old 0")
        await user.press("end", "k", "v")
        await user.until(
            lambda: any("▎" in row and "old 98" in row and "new 98" in row for row in user.screen.split("\n"))
        )


async def test_a_huge_diff_is_coloured_only_where_it_is_looked_at(project, opened):
    task = by_hand(project, {"big.py": "".join(f"x{n} = {n}\n" for n in range(20_000)).encode(), "z.py": b"z = 1\n"})
    async with opened(DiffPane(project.client), task) as user:
        await user.sees("x0 = 0")
        await user.press("]")
        await user.sees("z = 1")
        await user.press("f", *"big", "enter")
        await user.sees("x0 = 0")
        passages = {line.passage for line in user.app.query_one(DiffView).files[0].hunks[0].lines}
        assert 0 < sum("spans" in vars(passage) for passage in passages) <= 3


async def test_comments_outlast_a_restart_and_go_as_one_message(project, opened):
    script = project.model.script(write("one.txt", "uno\ndos\n"), finish())
    task, other = project.rest(project.start(script)), project.done(write("b.txt", "other\n"), finish())
    async with opened(pane := DiffPane(project.client), task) as user:
        await user.sees("uno")
        await user.press("j")
        await comment(user, "Keep [this]\nline")
        await user.press("end")
        await comment(user, "Why two")
        pane.show(other)
        await user.sees("other")
        assert "Why two" not in user.screen
    async with opened(DiffPane(project.client), task) as user:
        await user.sees("2 comments", "Keep [this]", "Why two")
        await user.press("r")
        await user.sees("Send 2 comments")
        await user.press("y")
        await user.until(lambda: "comments" not in user.screen)
    project.rest(task)
    message = script.seen[-1].body["messages"]
    (review,) = [each["content"] for each in message if each["content"] and each["content"].startswith("I reviewed")]
    assert "one.txt:1 (a removed line)\n> one\n\nKeep [this]\nline" in review
    assert "one.txt:2\n> dos\n\nWhy two" in review


async def test_comments_answer_only_a_question_that_was_shown(project, opened):
    task = project.done(write("a.txt", "first\n"), finish(), ask())
    async with opened(pane := DiffPane(project.client), task) as user:
        await user.sees("first")
        await comment(user, "Rename it")
        await user.press("r")
        await user.sees("Send 1 comment to the agent?")
        task = project.rest(project.client.continue_(task.id, "More"), "needs_input")
        await user.press("y")
        await user.until(lambda: "now waits for you" in user.told)
        pane.show(task)
        await user.press("r")
        await user.sees("Send 1 comment to the agent, as your answer?")
    assert project.client.task(task.id).pending == task.pending


async def test_comments_that_cannot_be_sent_are_kept(project, opened):
    task = project.done(write("a.txt", "first\n"), finish())
    async with opened(DiffPane(project.client), task) as user:
        await user.sees("first")
        await comment(user, "Rename it")
        project.client.discard(task.id)
        await user.press("r")
        await user.sees("Send 1 comment")
        await user.press("y")
        await user.until(lambda: "Your comments are kept" in user.told)
        await user.sees("Rename it")
        await user.press("j", "delete")
        await user.until(lambda: "Rename it" not in user.screen)


async def test_a_comment_follows_its_line_and_outlives_it(project, opened):
    task = by_hand(project, {"a.txt": b"first\nsecond\n"})
    async with opened(pane := DiffPane(project.client), task) as user:
        await user.sees("second")
        await user.press("end")
        await comment(user, "Hmm")
        Path(task.worktree, "a.txt").write_text("zero\nfirst\nsecond\nthird\n")
        pane.reload()
        await user.sees("third")
        assert user.screen.index("second") < user.screen.index("Hmm") < user.screen.index("third")
        Path(task.worktree, "a.txt").write_text("zero\n")
        pane.reload()
        await user.sees("Hmm (on line 2, which is not in this diff)")


async def test_what_is_new_is_measured_from_the_last_look(project, opened):
    task = project.done(write("a.txt", "early\n"), finish(), write("b.txt", "later\n"), finish())
    async with opened(DiffPane(project.client), task) as user:
        await user.sees("early")
        await user.press("w")
        await user.until(lambda: "no earlier look" in user.told)
    task = project.rest(project.client.continue_(task.id, "More"))
    for _ in range(2):  # a second glance does not use the difference up
        async with opened(DiffPane(project.client), task) as user:
            await user.sees("early", "later")
            await user.press("w")
            await user.sees("since you last looked")
            await user.until(lambda: "later" in user.screen and "early" not in user.screen)


async def test_a_tiny_window_and_no_task(project, opened):
    task = by_hand(project, {"a.txt": "界界界界界界界界界界\n".encode(), "one.txt": b"x\n"})
    async with opened(pane := DiffPane(project.client), task, (20, 5)) as user:
        await user.sees("2 files")
        await user.press("v", "j", "end", "[", "}", "pageup")
        pane.show(None)
        await user.press("j", "enter", "r", "w", "v", "]", "delete", "e")
        await user.sees("No task")
