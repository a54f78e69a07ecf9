"""The files that a check's command runs or is steered by, followed through scripts, recipes and `package.json`.

A file that the command only inspects, as `grep` does, or whose output it tests, is the work and not the check.
"""

import contextlib
import fnmatch
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from sessions.workspace.git.sources import is_source, is_test

_COMMAND = re.compile(r"(`)?([^\n;&|()`]+)(?=(\|\s*\w+)?)")  # and whether its output is captured, or piped
_PREFIX = re.compile(r"\w+=.*|if|then|elif|else|do|while|until|time|env|exec|command|timeout|\d+s?|[!{]")
_INSPECTORS = re.compile(
    r"[ef]?grep|rg|test|\[\[?|cat|head|tail|wc|ls|stat|jq|echo|printf|mypy|ruff|flake8|pylint|black|eslint|tsc"
    r"|shellcheck|prettier|py_compile|compileall|gofmt|rustfmt"
)
_RUNNERS = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|tsx|deno|bun|ruby|perl|php|pytest|source|\.|-?include|run|-m")
_CHECK_LIKE = re.compile(
    r"(?<![a-z])(test|spec|check(?!out)|verif|valid|lint|smoke|accept|expect|golden|baseline|allow|ignore|skip|ci\b)",
    re.I,
)
_SETTING_OPTIONS = ("-f", "-c", "--file", "--config", "--rcfile")
_PRODUCT = re.compile(r"[./]*(src|lib|app)/|\*")
_TOOL_FOLDER = re.compile(r"(.*/)?(scripts?|tools?|ci|hack)")
_SINGLE_TEST = re.compile(r"test_(?!all\b).*|.*[._]test\.\w+")
_RECIPE_FILES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile", ".justfile")}
_RECIPE = re.compile(r"^([^\s#:=][^\n:=]*):(?!=)(.*(?:\n+[ \t].*)*)", re.MULTILINE)
_NODE = re.compile(r"npm|pnpm|yarn|bun|turbo")
# Where these are configured decides which tools a check runs.
_CONFIGS = {"tox": "tox.ini", "nox": "noxfile.py", "pre-commit": ".pre-commit-config.yaml", "task": "Taskfile.yml"}


class CheckReach:
    def __init__(self, command: str, paths: Iterable[str], read: Callable[[str], str]) -> None:
        self._read = read
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[posixpath.basename(path)].append(path)
        self.files: set[str] = set()
        self.text = ""  # all the commands that were followed, and the runners' settings
        self._patterns: set[str] = set()  # of the tests that it runs
        self._folders: set[str] = set()  # of them, from the root
        self._followed: set[str] = set()
        self._words: set[str] = set()
        self._recipes: list[tuple[set[str], str]] = []  # those not yet followed, each with the words that call it
        self._follow(command, direct=True)
        while called := [recipe for recipe in self._recipes if recipe[0] & self._words]:
            self._recipes = [recipe for recipe in self._recipes if recipe not in called]
            self._follow("\n".join(text for _, text in called))
        if "pytest" in self._words:
            for path in (
                path for name in ("pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg") for path in self._named(name)
            ):
                self.text += "".join(re.findall(r"\n *addopts\b.*(?:\n[ \t].*)*", read(path)))

    def takes_as_test(self, path: str) -> bool:
        matches = (fnmatch.fnmatchcase(f"/{path}", f"*/{pattern}") for pattern in self._patterns)
        return path not in self.files and (any(matches) or path.startswith(tuple(self._folders)))

    def _follow(self, script: str, *, direct: bool = False, of_a_test: bool = False) -> None:
        script = re.sub(r"(?m)^[^\S\n]*+#.*|\\\n", " ", script)
        self.text += f"\n{script}"
        # A path that starts with a variable is known by its end.
        script = re.sub(r"""(\$\((?:[^()\n]|\([^()\n]*\))*\)|\$\{[^{}\n]*\}|\$\w+)"?/""", "./", script)
        for captured, command, piped in _COMMAND.findall(script.replace("$(", "`")):
            words = [word for word in re.split(r"""[\s"'<>,]+""", command.lstrip("@-\t ")) if word]
            while words and _PREFIX.fullmatch(words[0]):
                self._take(words.pop(0).rpartition("=")[2], used=False)
            tested = bool(captured or re.fullmatch(r"\|\s*(e?grep|diff|cmp)", piped))
            # What a single test runs is the work.
            tested |= of_a_test and not any(word in ("diff", "cmp") or _TOOL_FOLDER.match(word) for word in words)
            self._command(words, direct=direct, tested=tested, fed=bool(_RUNNERS.fullmatch(piped[1:].strip())))

    def _command(self, words: list[str], *, direct: bool, tested: bool, fed: bool) -> None:
        inspects, runs = False, True
        for before, word in zip(["", *words], words, strict=False):
            self._meet(name := posixpath.basename(word))
            if before == "-m":
                module = word.replace(".", "/")
                self._take(f"{module}.py", used=not tested)
                self._take(f"{module}/__main__.py", used=not tested)
            setting = word.startswith("--") or (before in _SETTING_OPTIONS and words[0] not in ("test", "[", "[["))
            counts = direct or ((runs or words[0] in ("diff", "cmp", "for")) and not _PRODUCT.match(word))
            used = setting or fed or (not (inspects or tested) and counts)
            self._take(word.rpartition("=")[2].partition("::")[0], used=used)
            inspects |= runs and bool(_INSPECTORS.fullmatch(name)) and not (before and name == "test")
            inspects |= word in ("-n", "--check") and before in ("sh", "bash", "node")  # only its syntax
            runs = bool(_RUNNERS.fullmatch(name)) or (runs and word.startswith("-"))

    def _meet(self, word: str) -> None:
        if word in self._words:
            return
        self._words.add(word)
        for path in (path for name in _RECIPE_FILES.get(word, ()) for path in self._named(name)):
            self._add_recipes(self._read(path), word)
        for path in self._named("package.json") if _NODE.fullmatch(word) else ():
            with contextlib.suppress(ValueError, AttributeError, RecursionError):
                for name, text in json.loads(self._read(path)).get("scripts", {}).items():
                    callers = {name, re.sub("^(pre|post)", "", name), f"{name.partition(':')[0]}:*"}
                    self._recipes.append((callers | ({"t"} if name == "test" else set()), str(text)))
        for path in self._named(_CONFIGS.get(word, "")):
            self._follow(self._read(path).replace("=", "\n"))

    def _add_recipes(self, text: str, runner: str) -> None:
        rules = [(set(names.split()), body) for names, body in _RECIPE.findall(text) if not names.startswith(".")]
        for number, (names, body) in enumerate(rules):
            always = not number or any("%" in name or "$" in name for name in names)  # the default, or a pattern
            self._recipes.append((names | ({runner} if always else set()), body))
        self._recipes.append(({runner}, re.sub(r"(?m)^\w+ *[:?+]?=", "", _RECIPE.sub("", text))))

    def _take(self, word: str, *, used: bool) -> None:
        name = re.sub(r"^(\.\.?/|/)+", "", posixpath.normpath(word or "."))
        like_a_check = bool(_CHECK_LIKE.search(name))
        if "*" in name and (like_a_check or (used and not _PRODUCT.match(name))):
            self._patterns.add(name)
        elif like_a_check and not self._named(name) and not is_test(f"{name}/"):
            self._folders.add(f"{name}/")
        for path in self._named(name) if used or like_a_check else ():
            if path not in self._followed:
                self._use(path)

    def _use(self, path: str) -> None:
        self.files.add(path)
        self._followed.add(path)
        if _TOOL_FOLDER.fullmatch(folder := posixpath.dirname(path)):  # a script's helpers lie beside it
            self.files |= {each for paths in self._by_name.values() for each in paths if each.startswith(f"{folder}/")}
        text = self._read(path)
        name, may_be_a_link = posixpath.basename(path), re.fullmatch(r"[\w./-]+", text)
        if name.endswith((".sh", ".bash", ".mk")) or "." not in name or may_be_a_link:
            self._follow(text, of_a_test=is_test(path) and bool(_SINGLE_TEST.fullmatch(name)))
        elif is_source(path) and not is_test(path):  # what a test imports is the work
            self.text += f"\n{text}"
            for word in _names_in(text):
                self._take(word, used=False)

    def _named(self, name: str) -> list[str]:
        """From whichever folder the command may have changed to."""
        return [path for path in self._by_name.get(posixpath.basename(name), ()) if f"/{path}".endswith(f"/{name}")]


def _names_in(program: str) -> Iterator[str]:
    yield from re.findall(r"""["']([\w./-]+)["']""", program)
    yield from (f"{name.replace('.', '/')}.py" for name in re.findall(r"(?m)^(?:from|import) ([\w.]+)", program))
