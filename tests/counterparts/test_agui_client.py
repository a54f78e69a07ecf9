import json
import subprocess
from pathlib import Path

import pytest

from tests.support.front_end import FrontEnd
from tests.support.scripts import Turn, ask, finish, shell, together, use

pytestmark = pytest.mark.counterparts


def test_the_reference_client_follows_a_task_through_interrupts_and_another_round(project, model):
    script = model.script(
        Turn("One question first", reasoning="Wood matters", calls=ask("Which wood?").calls, pause=0.02),
        together(use("goal_update", add=["Build it"]), shell("touch fence")),
        Turn("Built of oak", calls=together(use("goal_update", done=[1]), finish()).calls),
        Turn("The gate too", calls=finish("Fence and gate").calls),
    )
    with FrontEnd(project) as front:
        env = project.env | {"SERVER_URL": front.url, "SERVER_TOKEN": front.token, "PROMPT": script.prompt}
        node = subprocess.run(["node", Path(__file__).with_name("agui_client.js")], env=env, capture_output=True)
    assert (node.returncode, node.stderr) == (0, b"")
    seen = json.loads(node.stdout)

    asked = [(interrupt["reason"], interrupt["message"]) for interrupt in seen["interrupts"]]
    assert asked == [("question", "Which wood?"), ("approval", "touch fence")]
    assert "Oak" in script.seen[1].results[0]
    said = [message["content"] for message in seen["messages"] if message["role"] != "tool" and message.get("content")]
    assert said == [script.prompt, "Wood matters", "One question first", "Built of oak", "And the gate", "The gate too"]
    assert (seen["state"]["goal"]["items"][0]["status"], seen["state"]["diff"]["files"]) == ("done", 1)
    assert seen["result"]["summary"] == "Fence and gate"
