from sessions.home import Home
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import Checkout
from sessions.workspace.merging.target import Target


def target_in(git: Git, checkout: Checkout, branch: str, home: Home) -> Target:
    target = Target.__new__(Target)
    target.branch, target._repo, target._state = branch, checkout.root, home.state
    target._git = git.at(checkout.git_dir).without_hooks().using(GIT_DIR=checkout.git_dir)
    target._git_dir, target._ref = checkout.git_dir, f"refs/heads/{branch}"
    return target
