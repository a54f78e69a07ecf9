"""Whatever the history, what is pushed has the task's files, and no draft of ours."""

import os
import random

import pytest

from sessions.workspace.git.gateway import Git
from sessions.workspace.git.trees import differences
from sessions.workspace.merging.presentable import presentable

PATHS = ("a", "b", "b/inner", "c d")


@pytest.mark.parametrize("seed", range(15))
def test_no_version_that_only_a_commit_of_ours_had_is_left(tmp_path, seed):
    chance = random.Random(seed)
    who = {f"GIT_{role}_{part}": "t@example.invalid" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    git = Git(tmp_path, {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **who})
    git("init", "--quiet")
    git("commit", "--allow-empty", "-m", "base")
    base, drafts = git("rev-parse", "HEAD"), set()
    for step in range(chance.randint(1, 6)):
        ours = chance.random() < 0.6
        for path in chance.sample(PATHS, 2):
            blob = git("hash-object", "-w", "--stdin", stdin=f"{step} {path}")
            git("update-index", "--index-info", stdin=f"{0 if chance.random() < 0.3 else 100644} {blob}\t{path}\n")
            drafts |= {blob} if ours else set()
        git("commit", "--allow-empty", "-m", "ours" if ours else f"theirs {step}")
    head = git("rev-parse", "HEAD")

    fit = presentable(git, head, [base], lambda commit: commit.message.startswith("ours"), "ours, joined")
    assert differences(git, head, fit) == []
    kept = {change.new_id for change in differences(git, base, fit)}
    assert not (drafts - kept) & set(git("rev-list", "--objects", "--no-object-names", fit).split())
    assert drafts or fit == head
