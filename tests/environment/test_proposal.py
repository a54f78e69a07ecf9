"""What `init` proposes for the files that a repository has."""

import json
import shutil

import pytest

from sessions.client import AgentViewError

PYTEST_GROUP = '[project]\nname = "shop"\n[dependency-groups]\ndocs = ["sphinx"]\ntests = ["pytest"]\n'
NODE = json.dumps({"scripts": {"test": "mocha", "dev": "vite"}, "devDependencies": {"mocha": "*"}})
PIP = "python3 -m venv .venv && .venv/bin/pip install -q"
CASES = {
    "uv": (
        {"pyproject.toml": PYTEST_GROUP, "uv.lock": ""},
        {"setup": "uv sync --frozen --group=tests", "check": "uv run --no-sync python -m pytest -q"},
    ),
    "poetry": (
        {"pyproject.toml": '[tool.poetry.group.test.dependencies]\npytest = "*"\n', "poetry.lock": ""},
        {"setup": "poetry install --with=test", "check": "poetry run python -m pytest -q"},
    ),
    "pip with an extra": (
        {"pyproject.toml": '[project]\nname = "shop"\noptional-dependencies.test = ["pytest"]\n'},
        {"setup": f"{PIP} -e '.[test]'", "check": "python -m pytest -q"},
    ),
    "pip with an environment": (
        {"pyproject.toml": PYTEST_GROUP, ".venv/pyvenv.cfg": ""},
        {"check": "python -m pytest -q"},
    ),
    "django": (
        {"manage.py": "", "requirements.txt": "django\n", "venv/pyvenv.cfg": ""},
        {"check": "python manage.py test", "run": "python manage.py runserver $PORT"},
    ),
    "npm": (
        {"package.json": NODE, "package-lock.json": "{}"},
        {"setup": "npm ci", "check": "npm test", "run": "npm run dev"},
    ),
    "npm with no lock": (
        {"package.json": f"\ufeff{NODE}\r\n"},
        {"setup": "npm install --no-package-lock", "check": "npm test", "run": "npm run dev"},
    ),
    "pnpm workspace": (
        {"package.json": "{}", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": ""},
        {"setup": "pnpm install --frozen-lockfile", "check": "pnpm -r test"},
    ),
    "npm's placeholder": ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, {}),
    "cargo": (
        {"Cargo.toml": "[workspace]\n", "Cargo.lock": "", "src/main.rs": ""},
        {"setup": "cargo fetch --locked", "check": "cargo test --workspace", "run": "cargo run"},
    ),
    "go": ({"go.mod": "module shop\n"}, {"setup": "go mod download", "check": "go test ./..."}),
    "make": (
        {"Makefile": "test := no\ninstall:\n\tcp a /usr\nlint check: all\n\ttrue\nserve:\n\ttrue\n"},
        {"check": "make check", "run": "make serve"},
    ),
    "two languages": (
        {"go.mod": "", "package.json": '{"scripts": {"test": "node --test"}}'},
        {"setup": "go mod download", "check": "npm test && go test ./..."},
    ),
}


@pytest.mark.parametrize("files, expected", CASES.values(), ids=CASES)
def test_the_proposal(project, files, expected):
    project.commit(files)
    assert project.client.propose() == expected


def test_a_lock_file_is_passed_over_for_a_user_who_has_an_environment_but_not_its_tool(project):
    project.commit({"pyproject.toml": PYTEST_GROUP, "uv.lock": ""})
    project.write({".venv/pyvenv.cfg": ""})
    (programs := project.folder / "programs").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    project.env["PATH"] = str(programs)
    assert project.client.propose() == {"check": "python -m pytest -q"}


def test_what_the_file_says_stands(project):
    project.commit({"go.mod": "", ".agent-view.toml": 'check = "./mine"\n'})
    assert project.client.propose() == {"setup": "go mod download", "check": "./mine"}


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml", "Cargo.toml"])
def test_a_manifest_that_cannot_be_read_is_named(project, name):
    project.commit({name: "{ half"})
    with pytest.raises(AgentViewError, match=f"{name} cannot be read"):
        project.client.propose()
