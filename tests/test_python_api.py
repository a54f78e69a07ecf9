"""docs/python.md says what is so."""

import re
import subprocess
import sys
from pathlib import Path

from sessions.client import Client
from tests.support.scripts import finish, write

PAGE = (Path(__file__).parents[1] / "docs" / "python.md").read_text()


def test_the_example_runs(project, model):
    model.side["step"] = lambda seen: finish() if seen.results else write("CHANGELOG.md", "# Changes\n")
    example = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]
    ran = subprocess.run(
        [sys.executable, "-c", example], cwd=project.repo, env=project.env, capture_output=True, text=True
    )
    assert ran.stdout.splitlines() == ["calls write_file", "calls task_finish", "merged into main"], ran.stderr
    assert project.read("CHANGELOG.md") == "# Changes\n"


def test_it_lists_exactly_the_calls_that_exist():
    table = re.search(r"\| To \| Call \|\n(.*?)\n\n", PAGE, re.S)[1]
    assert set(re.findall(r"`(\w+)`", table)) == {name for name in vars(Client) if not name.startswith("_")}
