"""A branch is ruled out as checked out only where git would say the same."""

import pytest

from sessions.workspace.worktree.heads import may_be_on


@pytest.mark.parametrize("as_link", ["false", "true"])
def test_a_second_checkout_of_a_branch_is_never_overlooked(project, as_link):
    git_dir = project.repo / ".git"
    ours = git_dir / "worktrees/ours"
    project.git("worktree", "add", "--quiet", "-b", "work", "../ours")
    project.git("worktree", "add", "--quiet", "-b", "other", "../theirs")
    assert may_be_on(git_dir, "refs/heads/main", ours) and may_be_on(git_dir, "refs/heads/work")
    assert not may_be_on(git_dir, "refs/heads/work", ours)
    project.git("-C", "../theirs", "-c", f"core.preferSymlinkRefs={as_link}", "symbolic-ref", "HEAD", "refs/heads/work")
    assert may_be_on(git_dir, "refs/heads/work", ours)
