"""The files that tell test runners, linters and builds what to do."""

import json
import re
from typing import Any

from sessions import toml

_TOOLS = (
    "jest|vitest|vite|karma|playwright|cypress|wdio|ava|mocha|nyc|c8|babel|swc|eslint|stylelint|prettier|oxlint|"
    "markdownlint|lint-?staged|commitlint"
)
_STEERING = re.compile(
    r"(^|/)\.(github/(workflows|actions)|circleci|buildkite|ci|husky|githooks|git-hooks|cargo|mvn|yarn|devcontainer)/"
    rf"|(^|/)(\.?({_TOOLS})(rc|ignore)(\.\w+)?|({_TOOLS})[.-](conf|config|setup|workspace)\b[^/]*"
    r"|conftest\.py|(site|user)customize\.py|[^/]*\.(pth|mk|cmake|bzl|rake)|noxfile\.py|setupTests\.\w+"
    r"|pre-(merge-)?commit|pre-push|(prepare-)?commit-msg"
    r"|(GNUm|[Mm])akefile|\.?[Jj]ustfile|Taskfile\.\w+|Rakefile|BUILD(\.bazel)?|\.bazelrc|gradlew|mvnw"
    r"|\.?(pytest|tox|mypy|ruff|clippy|rustfmt|nextest|bunfig|mise)\.(ini|toml)|\.?(pylint|coverage|shellcheck|npm)rc"
    r"|\.flake8|\.bandit|pyrightconfig\.json|[tj]sconfig[^/]*\.json|biome\.jsonc?|\.yarnrc[^/]*|\.rspec|\.envrc"
    r"|\.(rubocop|golangci|gitlab-ci|travis|pre-commit-config)[^/]*|\.?(codecov|lefthook|azure-pipelines)[^/]*\.ya?ml"
    r"|(phpunit|phpstan|psalm)\.[^/]*|Jenkinsfile|\.agent-view\.toml|\.worktreeinclude|\.gitattributes)$"
)
_ABOUT = "version|description|keywords|authors?|maintainers|contributors|license|readme|homepage|repository|bugs"
# The keys that say nothing of what is checked. Others may be added to, where that is given, but lose nothing.
_MANIFESTS = {
    "pyproject.toml": (
        rf"(project|tool\.poetry)\.({_ABOUT}|classifiers|urls|scripts|dependencies)",
        r"project\.optional-dependencies|dependency-groups|tool\.poetry\.(group|dev-dependencies)",
    ),
    "package.json": (rf"{_ABOUT}|files|(peerD|optionalD|d)ependencies", "devDependencies"),
    "composer.json": (rf"{_ABOUT}|require", "require-dev"),
    "deno.json": (_ABOUT, "imports"),
    "Cargo.toml": (rf"(workspace\.)?(package\.({_ABOUT}|categories)|dependencies)", "dev-dependencies"),
}
_UNPARSED = re.compile(
    r"setup\.(py|cfg)|pom\.xml|(build|settings)\.(gradle(\.kts)?|sbt)|gradle\.properties|CMakeLists\.txt|meson\.build"
    r"|mix\.exs|Package\.swift|.*\.(csproj|sln)"
)
_VERSION = re.compile(r"""(\bversion\W{1,6})\d[\w.+-]*""", re.IGNORECASE)


def steers_checks(path: str) -> bool:
    return bool(_STEERING.search(path))


def is_manifest(path: str) -> bool:
    """Such a file holds both what ordinary work changes and what steers the checks."""
    name = path.rpartition("/")[2]
    return name in _MANIFESTS or bool(_UNPARSED.fullmatch(name))


def same_checks(path: str, old: str, new: str) -> bool:
    if (name := path.rpartition("/")[2]) not in _MANIFESTS:
        return _VERSION.sub(r"\1", old) == _VERSION.sub(r"\1", new)
    try:
        before, after = (
            json.loads(text or "{}") if name.endswith(".json") else toml.loads(text) for text in (old, new)
        )
    except (ValueError, RecursionError):
        return False
    return _alike("", before, after, *_MANIFESTS[name])


def _alike(key: str, old: Any, new: Any, free: str, growing: str) -> bool:
    if old == new or re.fullmatch(free, key):
        return True
    grew = old is None or (isinstance(old, list) and isinstance(new, list) and all(each in new for each in old))
    if grew and re.match(rf"({growing})(\.|$)", key):
        return True
    old, new = ({} if each is None else each for each in (old, new))
    if not (isinstance(old, dict) and isinstance(new, dict)) or old == new:  # even an empty table can have a say
        return False
    names = old.keys() | new.keys()
    return all(_alike(f"{key}.{name}".lstrip("."), old.get(name), new.get(name), free, growing) for name in names)
