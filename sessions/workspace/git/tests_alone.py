"""A task's base with only its tests laid over it."""

from sessions.workspace.git.gateway import SUBMODULE_MODE, Git
from sessions.workspace.git.sources import is_test
from sessions.workspace.git.trees import differences, tree_with


def trees(git: Git, base: str, tree: str) -> list[str]:
    """Empty if the task wrote no test, or nothing else.

    If it also deleted tests there are two, with those and without. A moved test may clash with its old self, and a
    runner may miss a deleted one, so only a failure of both says anything about the change.
    """
    changes = differences(git, base, tree)
    tests = [change for change in changes if is_test(change.path) and change.new_mode != SUBMODULE_MODE]
    written = [change for change in tests if not change.deletes]
    if not written or all(is_test(change.path) for change in changes):
        return []
    return [
        tree_with(git, base, (f"{change.new_mode} {change.new_id}\t{change.path}" for change in chosen))
        for chosen in ([written] if written == tests else [written, tests])
    ]
