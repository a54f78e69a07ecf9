"""Guessing `setup`, `check` and `run` from a repository's files. It runs none of them. Everything here blocks."""

import json
import re
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sessions import toml
from sessions.errors import AgentViewError
from sessions.text import one_line
from sessions.workspace.execution.environment import active_environment, is_conda_active
from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree import trash
from sessions.workspace.worktree.venvs import is_environment

_MAX_BYTES = 2_000_000
_NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    ".yarnrc.yml": "yarn install --immutable",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "npm-shrinkwrap.json": "npm ci",
}
_REQUIREMENTS = re.compile(r"((dev|tests?)[-_])?requirements([-_/](dev|tests?))?\.txt")


class _Guess(NamedTuple):
    setup: str | None = None
    check: str | None = None
    run: str | None = None


@dataclass(frozen=True)
class _Project:
    git: Git
    files: frozenset[str]  # those that a worktree would have

    def text(self, name: str) -> str:
        path = self.git.folder / name
        if name not in self.files or not path.is_file():
            return ""
        if path.stat().st_size > _MAX_BYTES:
            raise AgentViewError(f"{path} is over 2 MB. Write .agent-view.toml by hand; see docs/projects.md.")
        return path.read_text(encoding="utf-8-sig", errors="replace")

    def data(self, name: str, parse: Callable[[str], Any]) -> Any:
        try:
            return parse(text) if (text := self.text(name)).strip() else {}
        except (ValueError, RecursionError) as error:
            raise AgentViewError(f"{name} cannot be read: {one_line(str(error))}. Mend it, and try again.") from error


def propose(git: Git) -> dict[str, str]:
    project = _Project(git, frozenset(git.paths("ls-files")))
    make, guesses = _make(project), [guess(project) for guess in (_python, _node, _rust, _go)]
    commands = {
        "setup": " && ".join(guess.setup for guess in guesses if guess.setup) or make.setup,
        "check": make.check or " && ".join(guess.check for guess in guesses if guess.check),
        "run": next((guess.run for guess in (make, *guesses) if guess.run), None),
    }
    return {name: command for name, command in commands.items() if command}


def _make(project: _Project) -> _Guess:
    text = next(filter(None, map(project.text, ("GNUmakefile", "makefile", "Makefile"))), "")
    targets = {name for line in re.findall(r"^(\w[\w .-]*)::?(?!:?=)", text, re.MULTILINE) for name in line.split()}

    def first(*names: str) -> str | None:
        return next((f"make {name}" for name in names if name in targets), None)

    # Never `make install`, which writes to the system.
    return _Guess(first("setup", "bootstrap", "deps"), first("test", "tests", "check"), first("dev", "serve", "run"))


def _python(project: _Project) -> _Guess:
    requirements = sorted(filter(_REQUIREMENTS.fullmatch, project.files))
    if not (requirements or project.files & {"pyproject.toml", "setup.py", "manage.py"}):
        return _Guess()
    manifest = project.data("pyproject.toml", toml.loads)
    groups = _with_pytest(_at(manifest, "dependency-groups"))
    extras = _with_pytest(_at(manifest, "project", "optional-dependencies"))
    prefix, setup = "", None
    if "uv.lock" in project.files and _works_with(project, "uv"):
        more = [f"--group={name}" for name in groups] or [f"--extra={name}" for name in extras]
        prefix, setup = "uv run --no-sync ", shlex.join(["uv", "sync", "--frozen", *more])
    elif ("poetry.lock" in project.files or _at(manifest, "tool", "poetry")) and _works_with(project, "poetry"):
        own = _with_pytest(_at(manifest, "tool", "poetry", "group"))
        more = [f"--with={name}" for name in own or groups] or [f"--extras={name}" for name in extras]
        prefix, setup = "poetry run ", shlex.join(["poetry", "install", *more])
    elif not _has_environment(project):
        wanted = [word for name in requirements for word in ("-r", name)]
        wanted += [need for name in groups for need in manifest["dependency-groups"][name] if isinstance(need, str)]
        if _at(manifest, "project") or "setup.py" in project.files:
            wanted += ["-e", f".[{extras[0]}]" if extras else "."]
        wanted += [] if groups or extras else ["pytest"]
        setup = f"python3 -m venv .venv && .venv/bin/pip install -q {shlex.join(wanted)}"
    tests = _python_tests(project, requirements)
    run = f"{prefix}python manage.py runserver $PORT" if "manage.py" in project.files else None
    return _Guess(setup, tests and f"{prefix}{tests}", run)


def _python_tests(project: _Project, requirements: list[str]) -> str | None:
    settings = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", *requirements)
    if not any("pytest" in project.text(name) for name in settings):
        if "manage.py" in project.files:
            return "python manage.py test"
        tests = sorted(name for name in project.files if re.search(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$", name))
        if not tests:
            return None
        if "unittest" in (text := project.text(tests[0])) and "pytest" not in text:
            folder = tests[0].rpartition("/")[0]
            is_found = not folder or f"{folder}/__init__.py" in project.files
            return "python -m unittest" if is_found else f"python -m unittest discover -s {shlex.quote(folder)}"
    return "python -m pytest -q"


def _works_with(project: _Project, tool: str) -> bool:
    """The project's maintainers may use it, and this user plain pip."""
    return bool(shutil.which(tool, path=project.git.env.get("PATH", ""))) or not _has_environment(project)


def _has_environment(project: _Project) -> bool:
    """With no lock file, what the user has installed is better than a guess at it, so tasks borrow that."""
    root, env = project.git.folder, project.git.env
    kept_here = any(is_environment(root / name) for name in (".venv", "venv", "env"))
    return kept_here or bool(active_environment(env, root)) or is_conda_active(env)


def _with_pytest(groups: dict[str, Any]) -> list[str]:
    """The smallest group that has it, if any."""
    found = (name for name, needs in groups.items() if isinstance(needs, list | dict) and "pytest" in str(needs))
    return sorted(found, key=lambda name: ("test" not in name, len(str(groups[name]))))[:1]


def _node(project: _Project) -> _Guess:
    if "package.json" not in project.files:
        return _Guess()
    manifest = project.data("package.json", json.loads)
    scripts = _at(manifest, "scripts")
    setup = next((command for name, command in _NODE_INSTALLS.items() if name in project.files), None)
    tool = setup.split()[0] if setup else "npm"
    workspaces = isinstance(manifest, dict) and bool(manifest.get("workspaces"))
    needs = workspaces or _at(manifest, "dependencies") or _at(manifest, "devDependencies")
    if not setup and needs and not trash.is_filled(project.git.folder / "node_modules"):
        setup = "npm install --no-package-lock"
    if "test" in scripts and "no test specified" not in str(scripts["test"]):
        check: str | None = "bun run test" if tool == "bun" else f"{tool} test"
    elif "pnpm-workspace.yaml" in project.files:
        check = "pnpm -r test"
    else:
        check = "npm test --workspaces --if-present" if workspaces else None
    return _Guess(setup, check, next((f"{tool} run {name}" for name in ("dev", "start") if name in scripts), None))


def _rust(project: _Project) -> _Guess:
    if "Cargo.toml" not in project.files:
        return _Guess()
    fetch = "cargo fetch --locked" if "Cargo.lock" in project.files else "cargo fetch"
    every = " --workspace" if "workspace" in project.data("Cargo.toml", toml.loads) else ""
    return _Guess(fetch, f"cargo test{every}", "cargo run" if "src/main.rs" in project.files else None)


def _go(project: _Project) -> _Guess:
    if "go.mod" not in project.files:
        return _Guess()
    return _Guess("go mod download", "go test ./...", "go run ." if "main.go" in project.files else None)


def _at(table: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}
