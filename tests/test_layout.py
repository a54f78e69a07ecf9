"""What keeps the code easy to follow, and that neither ruff nor import-linter can hold."""

import ast
import functools
import re
import subprocess
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions

from tests.support.installs import PACKAGES, ROOT


@functools.cache
def trees():
    paths = (path for name in PACKAGES for path in (ROOT / name).rglob("*.py"))
    return {str(path.relative_to(ROOT)): ast.parse(path.read_text()) for path in paths}


def nodes(kind):
    return [(path, node) for path, module in trees().items() for node in ast.walk(module) if isinstance(node, kind)]


def test_a_types_name_has_one_meaning():
    top = [node for module in trees().values() for node in module.body]
    names = [node.name for node in top if isinstance(node, ast.ClassDef)]
    names += [ast.unparse(node.targets[0]) for node in top if isinstance(node, ast.Assign)]
    types = Counter(name.lstrip("_") for name in names if re.fullmatch(r"_?[A-Z][a-z]\w+", name))
    assert [name for name, uses in types.items() if uses > 1] == []


def test_the_dependencies_are_what_is_imported():
    modules = [node.module for _, node in nodes(ast.ImportFrom)]
    modules += [alias.name for _, node in nodes(ast.Import) for alias in node.names]
    outside = {module.partition(".")[0] for module in modules} - {*sys.stdlib_module_names, *PACKAGES}
    suppliers = packages_distributions()
    imported = {re.sub("[_.]", "-", name.lower()) for module in outside for name in suppliers[module]}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "dev"]
    declared = [line for lines in (project["dependencies"], *extras) for line in lines]
    assert imported == {re.match(r"[\w-]+", line)[0] for line in declared}


def test_only_a_transition_replaces_a_state():
    replacing = [(path, node) for path, node in nodes(ast.Call) if ast.unparse(node.func).endswith("replace")]
    places = [path for path, node in replacing if any(keyword.arg == "state" for keyword in node.keywords)]
    assert places == ["sessions/lifecycle/transitions.py"]


def test_no_pattern_repeats_a_group_possessively():
    """Debian 12's Python 3.11.2 matches `(?:…)*+` wrongly. `(?>(?:…)*)` means the same, and works there."""
    texts = [(path, node.value) for path, node in nodes(ast.Constant) if isinstance(node.value, str | bytes)]
    assert [path for path, text in texts if re.search(r"(?<!\\)\)([*+?]|\{[\d,]+\})\+", repr(text))] == []


def test_the_supervisor_starts_without_the_libraries_that_few_commands_need():
    heavy = {"apprise", "markdown_it", "obstore", "ray", "tomlkit"}
    code = f"import sys, sessions.supervisor.assembly; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
