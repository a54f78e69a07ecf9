"""The size of the system text and the tools, in a first request as a server of Chat Completions receives it."""

import json
import tempfile
from pathlib import Path

from benchmarks.figures import Figure
from sessions.providers.request import BYTES_PER_TOKEN
from tests.support.model_server import ModelServer
from tests.support.project import Project
from tests.support.scripts import finish

BUDGET = 2000


def tokens(project, **options):
    """Estimated as the product does, from the bytes of their JSON. No tokenizer is involved."""
    script = project.model.script(finish())
    project.rest(project.start(script, **options))
    body = script.seen[0].body
    system = [message for message in body["messages"] if message["role"] == "system"]
    return len(json.dumps([system, body["tools"]], separators=(",", ":"))) // BYTES_PER_TOKEN


def measure():
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        project = Project(Path(folder), Path(folder, "home"), model)
        try:
            return [
                Figure("System text and tools / the budget", tokens(project), BUDGET, "tokens", 1),
                Figure("The same for a lead / the budget", tokens(project, lead=True), BUDGET, "tokens", 1),
            ]
        finally:
            project.client.stop_supervisor()
            model.shutdown()
