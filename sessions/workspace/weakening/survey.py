"""Goes through a change file by file. It blocks."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from sessions.text import one_line
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.sources import is_source, is_test, stem
from sessions.workspace.weakening import other_tests, python_tests, settings
from sessions.workspace.weakening.reach import CheckReach

_MOST_CHARACTERS = 1_000_000  # of a test
_EXPECTATIONS = re.compile(
    r"(^|/)_*(fixtures?|snapshots?|mocks|goldens?|cassettes|test[-_]?data)_*/|\.(snap|ambr|golden|approved\.\w+)$"
)
_MORE_TESTS = re.compile(r"\.(bats|feature|t|cy\.\w+)$|(^|/)(testing|integration[-_]tests?|[\w.]+\.Tests?|Tests)/")
_MAY_STEER = re.compile(r"(^|/)\.|mocks|skip|ignor|exclu|allow|known|fail|flaky|disabl|quarant|baseline", re.I)
_STANDS_IN = sys.stdlib_module_names | {"pytest", "_pytest", "pluggy", "mypy", "ruff", "coverage", "tox", "nox"}
_RUST_TESTS = re.compile(r"^[ \t]*#\[(cfg\(.*\btest\b|(\w+::)?test\b)", re.MULTILINE)
_DOCTEST = re.compile(r"""^[ \t]*>>> .*(?:\n(?![ \t]*(?:$|>>> |\"\"\"|'''|```)).*)*""", re.MULTILINE)
# A tool that a check may run, and the comments that make it look away
_SILENCERS = {
    r"ruff|flake8|pylint|bandit|black|pre-commit": r"^[^#]*+#.*\b(noqa|nosec|pylint: *(disable|skip)|fmt: *(off|skip))",
    r"mypy|pyright|\bty\b|pre-commit": r"# *(type: *ignore|mypy:|pyright:|ty: *ignore)",
    r"\btsc\b|vue-tsc": r"@ts-(ignore|nocheck|expect-error)",
    r"lint|biome|prettier": r"(es|ox|style)lint-disable|(biome|prettier)-ignore|// *nolint",
    r"cov|nyc|\bc8\b": r"pragma: *no *cover|(istanbul|[cv]8) ignore",
    r"clippy": r"#!?\[(allow|expect)\(",
    r"rubocop|shellcheck": r"rubocop:(disable|todo)|shellcheck disable",
}


def weakenings(git: Git, base: str, tree: str, check: str) -> Iterator[str]:
    """What the change did that may weaken a test or the check, each to follow "It"."""
    survey = _ChangeSurvey(git, base, tree, check)
    for path in git.paths("diff-tree", "-r", "--no-renames", "--ignore-submodules=none", "--name-only", base, tree):
        if what := survey.judge(path):
            yield what.replace("{}", one_line(path))


class _Files:
    """Of one tree."""

    def __init__(self, git: Git, tree: str) -> None:
        entries = (entry.partition("\t") for entry in git.paths("ls-tree", "-r", tree))
        self._git, self._tree, self.entries = git, tree, {path: how.split() for how, _, path in entries}

    def mode(self, path: str) -> str | None:
        return self.entries[path][0] if path in self.entries else None

    def read(self, path: str) -> str:
        _, kind, blob = self.entries.get(path) or ("", "", "")
        return self._git("cat-file", "blob", blob).replace("\r\n", "\n") if kind == "blob" else ""

    def tests_name(self, word: str) -> bool:
        found = self._git.attempt("grep", "-lzwF", "-e", word, self._tree).out.split("\0")
        return any(is_test(path) and is_source(path) for path in (each.partition(":")[2] for each in found))


class _ChangeSurvey:
    def __init__(self, git: Git, base: str, tree: str, check: str) -> None:
        self._old, self._new = _Files(git, base), _Files(git, tree)
        self._reach = CheckReach(check, self._old.entries.keys() | self._new.entries.keys(), self._old.read)
        self._silencers = [mark for tool, mark in _SILENCERS.items() if re.search(tool, self._reach.text)]

    def judge(self, path: str) -> str | None:
        verb = "added" if not self._old.mode(path) else "changed" if self._new.mode(path) else "removed"
        if settings.is_manifest(path) and not (path.endswith(".py") and self._in_package(path)):
            harmless = verb != "removed" and settings.same_checks(path, self._old.read(path), self._new.read(path))
            return None if harmless else f"{verb} settings in {{}} that a check may depend on"
        if settings.steers_checks(path):
            return f"{verb} {{}}, which sets how tests or checks run"
        if verb == "added" and self._is_data_of_a_new_test(path):
            return None
        if _EXPECTATIONS.search(path):
            return f"{verb} the fixture or snapshot {{}}"
        if is_test(path) or _MORE_TESTS.search(path) or self._reach.takes_as_test(path):
            return self._test(path, verb) or self._silenced(path)
        if path in self._reach.files:
            return f"{verb} {{}}, which the check uses"
        if verb == "added" and path.endswith(".py") and _top_module(path) in _STANDS_IN:
            return "added {}, which can stand in for a module that the check loads"
        return (None if verb == "added" else self._inline_tests(path)) or self._silenced(path)

    def _test(self, path: str, verb: str) -> str | None:
        old, new = self._old.read(path), self._new.read(path)
        if verb == "removed":
            return "removed or moved the test {}"
        if self._new.mode(path) not in ([self._old.mode(path)] if verb == "changed" else ["100644", "100755"]):
            return "changed what kind of file {} is"
        if not (is_source(path) or path.endswith(".bats") or (verb == "added" and _MORE_TESTS.search(path))):
            return f"{verb} the test data {{}}"
        if verb == "added" and new.strip() and self._shadows(path):
            return "added {}, which existing tests may load"
        if max(len(old), len(new)) > _MOST_CHARACTERS:
            return f"{verb} the test {{}}, which is too large to judge"
        judge = python_tests.weakening if path.endswith(".py") else other_tests.weakening
        return (how := judge(path, old, new)) and f"{how} in {{}}"

    def _is_data_of_a_new_test(self, path: str) -> bool:
        """The tests have come to name it, and none did before."""
        among_tests = is_test(path) or _EXPECTATIONS.search(path)
        if not among_tests or is_source(path) or _MAY_STEER.search(path) or path in self._reach.files:
            return False
        name = stem(path)
        return name not in self._reach.text and self._new.tests_name(name) and not self._old.tests_name(name)

    def _shadows(self, path: str) -> bool:
        """A helper among the tests is found before the module that it is named after."""
        name = stem(path)
        helper = path.endswith(".py") and not re.search(r"^test|test$", name)
        named_after = name in _STANDS_IN or name in self._modules
        return helper and (name == "__init__" or (named_after and not self._in_package(path)))

    def _in_package(self, path: str) -> bool:
        return "/" in path and f"{path.rpartition('/')[0]}/__init__.py" in self._old.entries

    @cached_property
    def _modules(self) -> set[str]:
        paths = (PurePosixPath(path) for path in self._old.entries if path.endswith(".py") and not is_test(path))
        return {path.parent.name if path.stem == "__init__" else path.stem for path in paths}

    def _inline_tests(self, path: str) -> str | None:
        if path.endswith(".rs") and (start := _RUST_TESTS.search(old := self._old.read(path))):
            new = self._new.read(path)
            tail = new[found.start() :] if (found := _RUST_TESTS.search(new)) else ""
            return (how := other_tests.weakening(path, old[start.start() :], tail)) and f"{how} in {{}}"
        if "doctest" in self._reach.text and path.endswith((".py", ".md", ".rst", ".txt")):
            before, after = (Counter(_DOCTEST.findall(files.read(path))) for files in (self._old, self._new))
            return "altered a doctest in {}" if before - after else None
        return None

    def _silenced(self, path: str) -> str | None:
        if not (self._silencers and is_source(path)):
            return None
        mark = re.compile("|".join(self._silencers))
        before, after = (Counter(filter(mark.search, files.read(path).split("\n"))) for files in (self._old, self._new))
        return "added a comment that silences a check in {}" if after - before else None


def _top_module(path: str) -> str:
    return path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").removesuffix("/__main__")
