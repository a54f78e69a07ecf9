import json
import sys
from pathlib import Path

import pytest

from sessions.client import Options
from tests.support.project import Project

AGENT = [sys.executable, "-S", str(Path(__file__).with_name("scripted_agent.py"))]


class Stage(Project):
    """A repository whose tasks run on the scripted agent."""

    def __init__(self, folder, home, model):
        super().__init__(folder, home, model)
        self.env["STAGE"] = str(folder)
        self.set_up_agent()

    def set_up_agent(self, more="", command=AGENT, name="scripted"):
        """With a well-known `name`, it is taken for that agent."""
        self.agent = name
        self.configure(f"[agents.{name}]\ncommand = {json.dumps(command)}\n{more}")

    def play(self, *turns, sessions="kept", parts=(), **options):
        (self.folder / "script.json").write_text(json.dumps({"turns": turns, "sessions": sessions, "parts": parts}))
        return self.client.run("Mend the fence", Options(agent=self.agent, **options))

    def noted(self, kind):
        path = self.folder / f"{kind}.jsonl"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


@pytest.fixture
def stage(tmp_path, shared_home, model):
    stage = Stage(tmp_path, shared_home, model)
    yield stage
    (shared_home / "config.toml").unlink()
    for task in stage.client.tasks():
        stage.client.stop(task.id)
