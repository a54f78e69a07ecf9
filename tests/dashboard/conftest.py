import sys

import pytest
from textual.app import App


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Call it with a Python expression of `text`, and $EDITOR becomes a program that saves that in its place."""

    def becomes(expression):
        program = tmp_path / "editor.py"
        program.write_text(
            "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n"
            f"text = file.read_text()\nfile.write_text({expression})"
        )
        monkeypatch.setenv("VISUAL", f"{sys.executable} {program}")

    monkeypatch.setattr(App, "suspend", lambda app: app.batch_update())  # Pilot has no terminal to hand over
    return becomes
