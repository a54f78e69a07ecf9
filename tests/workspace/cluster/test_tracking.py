"""What only the index knows of a file: that it is tracked though ignored, or hidden."""

import pytest

from sessions.workspace.worktree import snapshots

TRACK = "mkdir local; echo built > local/bundle; git add -f local/bundle"
UNTRACK = "git rm -q --cached two.txt; echo two.txt >> .gitignore"


def would_land(pair):
    snapshots.private_index(pair.worktree, afresh=True)  # as after any check
    return pair.project.git("ls-tree", "-r", "--name-only", snapshots.scan(pair.worktree).tree).split()


@pytest.mark.parametrize("where", ["worker", "home"])
async def test_an_ignored_file_stays_tracked_or_untracked_as_git_was_told(pair, where):
    if where == "worker":
        await pair.prints(f"{TRACK}; {UNTRACK}")
    else:
        pair.project.git("-c", f"alias.do=!{TRACK}; {UNTRACK}", "do", cwd=pair.path)

    for _ in range(2):
        assert would_land(pair) == [".gitignore", "local/bundle", "one.txt"]
        assert await pair.prints("cat two.txt; git ls-files") == "two\n.gitignore\nlocal/bundle\none.txt"
        await pair.shell.close()
    assert pair.warnings == []


@pytest.mark.parametrize("flag", ["assume-unchanged", "skip-worktree"])
async def test_an_edit_reaches_a_file_that_the_set_up_changed_and_hid(pair, flag):
    await pair.run(f"echo hidden > one.txt; git update-index --{flag} one.txt", installs=True)
    assert pair.read("one.txt") == "one\n"

    pair.write("one.txt", "home\n")

    assert await pair.prints("cat one.txt") == "home"
    pair.project.git("commit", "-qam", "Change one", cwd=pair.path)
    assert await pair.prints("cat one.txt; git status --short") == "home"
