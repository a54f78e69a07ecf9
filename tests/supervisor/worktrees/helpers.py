import subprocess
from pathlib import Path


def in_worktree(project, task, *args):
    return project.git(*args, cwd=task.worktree)


def read(task, name):
    return Path(task.worktree, name).read_text()


def put(task, name, text):
    path = Path(task.worktree, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def branches(project):
    return project.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()


def assert_nothing_left(project, task):
    assert not Path(task.worktree).exists()
    assert task.branch not in branches(project)
    assert not list(Path(task.git_dir).glob(f"worktrees/*{task.id}*"))


def hook(project, name, script):
    path = project.repo / ".git/hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def trust(project, text):
    project.write({".agent-view.toml": text})
    project.client.trust()


def collect_garbage(project):
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "--quiet", "--prune=now")


def another_round(project, task):
    project.client.continue_(task.id, "Once more")
    return project.rest(task)


def add_submodule(project, path="library"):
    """Returns the repository that it is cloned from."""
    origin = project.folder / "library"
    origin.mkdir()
    (origin / "code.txt").write_text("library\n")
    (origin / ".gitignore").write_text("*.db\n")
    Path(project.env["HOME"], ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.invalid\n")
    subprocess.run("git init -q && git add . && git commit -qm Start", shell=True, cwd=origin, env=project.env)
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(origin), path)
    project.git("commit", "--quiet", "-m", "Add a submodule")
    return origin
