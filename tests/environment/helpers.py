import subprocess
import sys

from tests.supervisor.merging.helpers import program
from tests.support.scripts import ask, finish

TOTAL_IS_TWO = "import shop; assert shop.TOTAL == 2, shop.__file__"
# As setuptools installs a package that is not under `src`.
_FINDER = """\
import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "shop" else None
sys.meta_path.append(Finder)
"""


def sh(project, line, status=0):
    done = subprocess.run(["bash", "-c", line], cwd=project.repo, env=project.env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def in_a_spare(line):
    return f"case $AGENT_VIEW_TASK in spare-*) {line};; esac"


def commit_all(project):
    project.git("add", "--all")
    project.git("commit", "--quiet", "-m", "Add more")


def install_shop(project, venv, total=1, *, finder=False):
    """An environment with the checkout's `shop` as an editable install, a dependency, and a script that tests it."""
    project.commit({".gitignore": ".venv/\n.env\n", "src/shop/__init__.py": f"TOTAL = {total}\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependency.py").write_text("VERSION = 1\n")
    (packages / "shop_finder.py").write_text(_FINDER.format(str(project.repo / "src/shop/__init__.py")))
    (packages / "shop.pth").write_text("import shop_finder\n" if finder else f"{project.repo}/src\n")
    script = program(venv / "bin/run-tests", "")
    script.write_text(f"#!{venv}/bin/python\nimport dependency\n{TOTAL_IS_TWO}\n")
    return packages


def activate(project, venv):
    project.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{project.env['PATH']}"}


def attempt(project, *turns, **options):
    """The agent finishes after these turns, and gives up if it is sent back. Returns the task, and all it was told."""
    script = project.model.script(*turns, finish(), ask("I give up."))
    return project.rest(project.start(script, **options), None), script.seen[-1].results


def is_refused(task, told):
    return task.state == "needs_input" and not task.verified and "The check failed" in told[-1]
