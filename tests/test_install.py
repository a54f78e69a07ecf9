"""The built wheel, installed away from the checkout, does the main job."""

import subprocess
import sys
import sysconfig
import urllib.request
import venv
from pathlib import Path

from tests.support.front_end import FrontEnd
from tests.support.scripts import finish, write

ROOT = Path(__file__).parents[1]


def test_the_wheel_does_the_main_job(lone, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    venv.create(place := tmp_path / "installed")
    python, command = place / "bin/python", place / "bin/agent-view"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-deps"]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    # The libraries are borrowed from the tests' environment, which would not bring its link to the checkout along.
    (next(place.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    def run(*words):
        return subprocess.run(words, cwd=lone.repo, env=lone.env, stdout=subprocess.PIPE, text=True, check=True).stdout

    installed = Path(run(python, "-c", "import agent_view; print(agent_view.__file__)").strip()).parent
    assert installed.is_relative_to(place)
    source = ROOT / "agent_view"
    needed = [path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert [path for path in needed if not (installed / path.relative_to(source)).exists()] == []

    with FrontEnd(lone, program=command) as served:
        for path in (path for path in needed if path.is_relative_to(source / "page/static")):
            with urllib.request.urlopen(f"{served.url}{path.relative_to(source / 'page')}") as response:
                assert response.read() == path.read_bytes()

    task = run(command, "run", lone.model.script(write("new.txt"), finish()).prompt, "--wait").strip()
    run(command, "merge", task)
    assert lone.read("new.txt") == "x\n"
