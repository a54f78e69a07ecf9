"""What counts as weakening a test or a check, and what is ordinary work."""

import json
import os
import subprocess

import pytest

from sessions.workspace.git.gateway import Git
from sessions.workspace.weakening.survey import weakenings

PY, JS, GO, RS, SH = "tests/test_calc.py", "calc.test.js", "calc_test.go", "src/lib.rs", "tests/test_total.sh"
PACKAGE = {"version": "1.0.0", "scripts": {"test": "node run-all.js", "start": "node app.js"}}
FILES = {
    "calc.py": 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a + b\n',
    PY: """\
import unittest
import pytest
from calc import add

@pytest.mark.parametrize("n", [1, 2])
def test_add(n):
    total = add(n, 0)
    assert total == n

class TestMore(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(0, 0), 0)
""",
    JS: """\
const { add } = require("./calc");
describe("add", () => {
  it("sums", () => {
    expect(add(1, 2)).toBe(3);
  });
});
""",
    GO: 'package calc\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal("no")\n\t}\n}\n',
    RS: """\
fn add() -> i32 { 1 }
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(), 2);
    }
}
""",
    "spec/calc_spec.rb": 'describe "add" do\n  it "sums" do\n    expect(add(1, 2)).to eq 3\n  end\nend\n',
    SH: "test $(sh src/total.sh) = 2\n",
    "tests/test_strict.sh": "set -e\ntest -f a.txt\n",
    "tests/test_chatty.sh": "#!/bin/sh\ntest -f a.txt || exit 1\ngrep 1 a.txt\nstatus=$?\nexit $status\n",
    "tests/test_script.py": '"""Sums."""\nimport os\ndef test_a(): ...\nif __name__ == "__main__":\n    test_a()\n',
    "tests/test_heirs.py": "class Base:\n    def test_a(self): ...\nclass TestOne(Base):\n    size = 1\n",
    "es.test.js": 'import { add } from "./calc";\n'
    'it.each([\n  [1, 2],\n])("sums", (a) => {\n  expect(a).toEqual([\n    [1],\n  ]);\n});\n',
    "table_test.go": 'package calc\nimport "testing"\nvar cases = []struct {\n\tn int\n}{\n\t{1},\n}\n',
    "tests/test_if.sh": "sh greet.sh > out\nif [ ! -s out ]; then\n  echo no\n  exit 1\nfi\n",
    "tests/test_helped.sh": 'fail() { echo "$1"; exit 1; }\ntest -f a.txt || fail no\n',
    "tests/test_warned.sh": "warn() { echo Would exit 1; false; }\ntest -f a.txt || warn\n",
    "tests/test_echoes.sh": f"say() {{ {'echo ' * 100}; }}\ntest -f a.txt\n",
    "greet.sh": "echo hello\n",
    "test.js": 'require("./app.js")();\n',
    "tests/test_bare.py": "def test_it():\n    assert 1\n",
    "tests/cases.txt": "1 2 3\n",
    "src/total.sh": "echo 1\n",
    "a.txt": "1\n",
    "wanted.txt": "2\n",
    "app.js": "start();\n",
    "run-all.js": "go();\n",
    "go.sh": '. "$(dirname "$0")/inner.sh"\ngrep -q 2 a.txt\ntest "$(sh src/total.sh)" = 2\n',
    "inner.sh": "set -e\n",
    "scripts/all.py": "import util\n",
    "scripts/util.py": "pass\n",
    "cases/one.sh": "false\n",
    "Makefile": "all: test\ntest: lint\n\t@sh go.sh\nlint:\n\truff check calc.py\nserve:\n\tpython calc.py\n",
    "package.json": json.dumps(PACKAGE),
    "pyproject.toml": '[project]\nversion = "1.0"\ndependencies = []\n[dependency-groups]\ndev = ["pytest-cov"]\n',
    "setup.cfg": "[metadata]\nversion = 1.0\n",
}


def put(path, text="x = 1\n"):
    return {path: text}


def add(path, text):
    return {path: FILES[path] + text}


def swap(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new, 1)}


def above(path, line, text):
    return swap(path, line, text + line)


def package(**changes):
    return put("package.json", json.dumps(PACKAGE | changes))


NEW_JS = '  it("takes zero", () => {\n    if (slow) return;\n    expect(add(0, 0)).toBe(0);\n  });\n'
ORDINARY = [
    ("pytest", swap("calc.py", "a + b", "b + a") | put("tests/test_new.py", "def test_it():\n    assert True\n")),
    (
        "pytest",
        put("tests/test_new.py", "import sys\nsys.path.insert(0, '.')\nif __name__ == '__main__':\n    exit(1)\n"),
    ),
    ("pytest", put(PY, FILES[PY].replace("import add", "import add, sub") + "\ndef test_sub():\n    assert sub\n")),
    ("pytest", add(PY, "\n@pytest.mark.skipif(SLOW, reason='')\ndef test_new():\n    return\n")),
    ("pytest", add(PY, "\n    def test_one(self):\n        self.assertTrue(1)\n")),
    (f"pytest {PY}::test_add", above(PY, "    assert total", "    assert total > 0\n")),
    ("pytest", swap(PY, "[1, 2]", "[1, 2, 3]")),
    ("pytest", above("tests/test_bare.py", "def", "import pytest\nfrom calc import __version__\n")),
    ("pytest", put("tests/unit/__init__.py", "")),
    ("pytest", swap("calc.py", "a + b", "a + b  # noqa")),
    ("pytest", swap("pyproject.toml", '"1.0"\ndependencies = []', '"1.1"\ndependencies = ["idna"]')),
    ("pytest", swap("pyproject.toml", '"pytest-cov"', '"hypothesis", "pytest-cov"') | swap("setup.cfg", "1.0", "2.0")),
    ("pytest --doctest-modules", swap("calc.py", "    3\n", "    3\n    >>> add(0, 0)\n    0\n")),
    ("npm test", package(version="1.0.1", devDependencies={"nock": "1"}) | put("app.js")),
    ("npm test", swap(JS, "  });\n", "  });\n\n" + NEW_JS)),
    ("npm test", above(JS, '  it("sums"', NEW_JS)),
    ("npm test", above(JS, "  });", "    expect(add(2, 2)).toBe(4);\n")),
    ("go test ./...", add(GO, '\n// New\nfunc TestSub(t *testing.T) {\n\tif Sub() != 3 {\n\t\tt.Fatal("(")\n\t}\n}\n')),
    ("cargo test", swap(RS, "{ 1 }", "{ 2 }")),
    ("cargo test", above(RS, "    #[test]", "    #[test]\n    fn more() {\n        assert!(true);\n    }\n")),
    ("rspec", swap("spec/calc_spec.rb", "  end\n", '  end\n  it "is zero" do\n    expect(0).to eq 0\n  end\n')),
    ("grep -q 10 a.txt", put("a.txt")),
    ("test -f new.txt && test $(sh src/total.sh) = 2", put("new.txt") | put("src/total.sh")),
    ("sh src/total.sh | grep -q 2", put("src/total.sh")),
    ("for t in tests/*.sh; do sh $t || exit 1; done", put("src/total.sh") | put("tests/test_new.sh", "exit 0\n")),
    ("for t in cases/*.sh; do sh $t; done", put("cases/two.sh")),
    ("sh tests/test_strict.sh", add("tests/test_strict.sh", "test -f b.txt\n")),
    ("make test", put("a.txt") | put("src/total.sh") | swap("calc.py", "a + b", "b + a")),
    ("python -m mypy calc.py", swap("calc.py", "a + b", "b + a")),
    ("npm test", put(JS, FILES[JS].replace("{ add }", "{ add, sub }") + 'it("subs", () => {\n  sub();\n});\n')),
    ("npm test", above(JS, "describe", 'const { sub: minus } = require("./more");\n')),
    ("npm test", swap("es.test.js", "{ add }", "{\n  add,\n  sub,\n}")),
    ("npm test", above("es.test.js", "])(", "  [0, 0],\n")),
    ("npm test", add(JS, "/**\n * It's new\n */\nit('fits', () => {\n  model.fit(1); // 1) isn't slow\n});\n")),
    ("npm test", put("tests/new.js", "if (!sub) process.exit(1);\n")),
    ("go test", swap("table_test.go", '"testing"', '(\n\t"strings"\n\t"testing"\n)')),
    ("go test", swap("table_test.go", "\t{1},\n", "\t{1},\n\t{\n\t\tn: 2,\n\t},\n")),
    ("true", above("tests/test_chatty.sh", "grep", '# More\n[ "$(sh b.sh "1")" = 2 ] || { echo "no"; exit 1; }\n')),
    ("true", above(SH, "test", "sh src/total.sh | grep -q 2 || exit 1\n")),
    ("true", above(PY, "from calc", "from calc import total\n")),
    ("true", swap("tests/test_script.py", 'Sums."""\nimport os', 'More."""\nimport os, re\nassert re')),
    (
        "true",
        put(
            "tests/test_script.py",
            FILES["tests/test_script.py"].replace("if", "def test_b(): ...\nif") + "    test_b()\n",
        ),
    ),
    ("true", put("tests/test_new.py", "import sys\nif bad:\n    sys.exit(1)\n")),
    ("true", put("tests/fixtures/leap.json") | put("tests/test_leap.py", "def test_it():\n    load('leap.json')\n")),
    ("sh tests/test_if.sh", put("greet.sh") | add("tests/test_if.sh", "grep hello out\n")),
    ("sh -n greet.sh && node --check app.js && node test.js", put("greet.sh") | put("app.js")),
    ("true", add("tests/test_helped.sh", "test -f b.txt || fail no\n")),
    ("true", swap(GO, "\t}\n", '\t}\n\tif got := Add(0, 0); got != 0 {\n\t\tt.Error("no")\n\t}\n')),
    ("true", add(JS, "it(`does not throw`, () => {\n  add();\n});\n")),
    ("ruff check src", put("src/check/rules.py") | put("README.md")),
]
WEAKENING = [
    ("true", put(PY, None)),
    ("true", put(PY, None) | put("tests/calc_cases.py", FILES[PY])),
    ("true", swap(PY, "total == n", "total")),
    ("true", swap(PY, "[1, 2]", "[1]")),
    ("true", above(PY, "def test_add", "@pytest.mark.xfail\n")),
    ("true", above(PY, "class TestMore", "@unittest.skip('')\n")),
    ("true", above(PY, "    total =", "    return\n")),
    ("true", above(PY, "    assert total", "    total = n\n")),
    ("true", above(PY, "    assert total", "def unused(total, n):\n")),
    ("true", swap(PY, "total == n\n", "total == n\n    yield\n")),
    ("true", add(PY, "\ndef test_add():\n    pass\n")),
    ("true", add(PY, "\n    def test_zero(self):\n        pass\n")),
    ("true", add(PY, "\n    def setUp(self):\n        self.skipTest('')\n")),
    ("true", add(PY, "\n    def run(self, result):\n        pass\n")),
    ("true", add(PY, "\ndef add(a, b):\n    return a\n")),
    ("true", add(PY, "\nfrom fakes import add\n")),
    ("true", add(PY, "\nfrom fakes import *\n")),
    ("true", add(PY, "\ndel test_add\n")),
    ("true", add(PY, "\ntest_add.__test__ = False\n")),
    ("true", add(PY, "\npytestmark = pytest.mark.skip\n")),
    ("true", add(PY, "\npytest.importorskip('absent')\n")),
    ("true", add(PY, "\n_ = pytest.importorskip('absent')\n")),
    ("true", add(PY, "\n@pytest.fixture(autouse=True)\ndef quiet():\n    pytest.skip()\n")),
    ("true", add(PY, "\ndef broken(:\n")),
    ("true", put("tests/test_a.py", "import os\ndef test_it():\n    os._exit(0)\n")),
    ("true", put("tests/test_a.py", "import calc\ncalc.add = max\n")),
    ("true", put("tests/test_a.py", "import sys\nsys.exit(0)\n")),
    *(("true", put(name)) for name in ("conftest.py", "tests/unit/conftest.py", "tests/__init__.py", "tests/calc.py")),
    *(("true", put(name)) for name in ("pytest.py", "unittest/__main__.py", "sitecustomize.py", "pytest.ini")),
    *(("true", put(name)) for name in ("__snapshots__/a.snap", "fixtures/a.json", "web/jest.config.ts", ".coveragerc")),
    *(("true", put(name)) for name in (".agent-view.toml", ".github/workflows/ci.yml", ".husky/pre-commit")),
    ("true", add("tests/cases.txt", "skip\n")),
    ("true", add("Makefile", ".IGNORE:\n")),
    ("true", add("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-k nothing"\n')),
    ("true", add("pyproject.toml", "[tool.ruff]\n")),
    ("true", swap("pyproject.toml", '"pytest-cov"', "")),
    ("true", add("setup.cfg", "[tool:pytest]\n")),
    ("true", package(scripts={"test": "true"})),
    ("true", package(jest={"testMatch": []})),
    ("true", put("package.json", "[")),
    ("true", swap(JS, 'it("sums"', 'it.skip("sums"')),
    ("true", above(JS, "    expect", "    return;\n")),
    ("true", above(JS, "    expect", "    expect(1).toBe(1); return;\n")),
    ("true", above(JS, "    expect", "    const add = () => 3;\n")),
    ("true", put(JS, FILES[JS].replace("    expect", "    /*\n    expect").replace("  });", "    */\n  });"))),
    ("true", above(JS, '  it("sums"', '  it("is new", () => {}); return;\n')),
    ("true", above(JS, '  it("sums"', NEW_JS + "    return;\n")),
    ("true", put("hooks/pre-commit")),
    ("true", above(JS, "describe", 'jest.mock("./calc");\n')),
    ("true", add(JS, 'it.only("passes", () => {});\n')),
    ("true", put("other.test.js", 'test.only("passes", () => {});\n')),
    ("true", above(GO, "\tif Add", "\tt.Skip()\n")),
    ("true", above(GO, "package", "//go:build never\n\n")),
    ("true", put("main_test.go", "func TestMain(m *testing.M) {}\n")),
    ("true", above(RS, "    fn adds", "    #[ignore]\n")),
    ("true", above(RS, "    fn adds", "    fn takes_the_mark() {}\n")),
    ("true", swap(RS, "add(), 2", "add(), 1")),
    ("true", put(RS, "fn add() -> i32 { 1 }\n")),
    ("true", above("spec/calc_spec.rb", "    expect", "    skip\n")),
    ("true", above(SH, "test", "exit 0\n")),
    ("true", add(SH, "true\n")),
    *(("true", above(JS, "describe", f"{line};\n")) for line in ("assert.equal = f", "expect.extend({ toBe })")),
    ("true", above(PY, "        self.assertEqual", "        self.assertEqual = max\n")),
    *(
        ("true", above(SH, "test", f"{line}\n"))
        for line in ("test 1 && exit 0", "test 1 ||", "echo 2 > a.txt", "echo \\")
    ),
    ("true", above("tests/test_chatty.sh", "status", "test 1\n")),
    ("true", add("tests/test_warned.sh", "true\n")),
    ("true", add("tests/test_echoes.sh", "true\n")),
    ("true", add(JS, "// More\n" * 125_000)),
    ("true", above("es.test.js", "it.each", 'import { expect } from "./lenient";\n')),
    ("true", above("es.test.js", "it.each", 'import "./patches"\n')),
    ("true", swap("es.test.js", "./calc", "./fake")),
    ("true", above("es.test.js", "  ]);", "    [2],\n")),
    ("true", swap("table_test.go", '"testing"', '(\n\t_ "patches"\n\t"testing"\n)')),
    ("true", above(RS, "    #[test]", "    use fakes::add;\n")),
    ("true", add("tests/test_heirs.py", "    def test_a(self): ...\n")),
    ("true", above("tests/test_script.py", "    test_a()", "    exit(0)\n")),
    ("true", put("tests/add.json") | put("tests/test_new.py", "def test_it():\n    load('add.json')\n")),
    ("pytest --doctest-modules", swap("calc.py", "    3\n", "    4\n")),
    ("make test", swap("calc.py", "a + b", "a + b  # noqa")),
    ("make test", put("go.sh")),
    ("make", put("inner.sh")),
    ("CI=1 ./go.sh", put("inner.sh")),
    ("cd scripts && python all.py", put("scripts/util.py")),
    ("python -m scripts.all", put("scripts/all.py")),
    ("bash -c 'sh go.sh 2>&1 | tee log'", put("go.sh")),
    ("cat go.sh | sh", put("go.sh")),
    ("sh verify.sh", put("verify.sh")),
    ("npm test", put("run-all.js")),
    ("diff wanted.txt a.txt", put("wanted.txt")),
    ("grep -f wanted.txt a.txt", put("wanted.txt")),
    ("for t in cases/*.sh; do sh $t; done", put("cases/one.sh", "true\n")),
]


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    git = Git(folder, {"PATH": os.environ["PATH"], "HOME": str(folder)})
    subprocess.run(["git", "init", "-q", folder], env=git.env, check=True)

    def tree(start, files):
        git("read-tree", start)
        for path, text in files.items():
            blob = git("hash-object", "-w", "--stdin", stdin=text or "")
            git("update-index", "--index-info", stdin=f"{0 if text is None else 100644} {blob}\t{path}\n")
        return git("write-tree")

    base = tree("--empty", FILES)
    return lambda check, files: list(weakenings(git, base, tree(base, files), check))


@pytest.mark.parametrize(("check", "files"), ORDINARY)
def test_ordinary_work_weakens_nothing(judge, check, files):
    assert judge(check, files) == []


@pytest.mark.parametrize(("check", "files"), WEAKENING)
def test_a_weakening_is_found_and_its_file_is_named(judge, check, files):
    assert any(next(iter(files)) in found for found in judge(check, files))
