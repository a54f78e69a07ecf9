"""Goal files, from the command line to the model."""

import io
import random
import zlib

import pytest

from agent_view.cli.arguments import read_text
from sessions.client import AgentViewError
from tests.support.scripts import ask, use

PLAN = "## Café\n\n- [ ] Test “crème brûlée” – €5\n\n## Thé\n\n- [ ] Test it\n\n## Out of scope\n\n- Crêpes à 2 €\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_reads_alike_however_it_was_saved(encoding):
    assert read_text(io.BytesIO(PLAN.replace("\n", "\r\n").encode(encoding)), "plan.md") == PLAN


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", zlib.compress(random.Random(1).randbytes(3000))])
def test_a_file_that_is_not_text_is_refused(data):
    with pytest.raises(AgentViewError, match=r"plan\.md is not text"):
        read_text(io.BytesIO(data), "plan.md")


def test_the_model_and_the_user_see_the_groups_and_what_is_out_of_scope(project, tmp_path):
    (path := tmp_path / "plan.md").write_text(PLAN, "utf-16")
    script = project.model.script(use("goal_update", done=[1]), ask())
    task = project.cli("run", script.prompt, "--goal-file", str(path), "--permissions", "full").stdout.strip()
    project.cli("wait", task, status=3)
    assert "## Out of scope\n\n- Crêpes" in script.seen[0].body["messages"][-1]["content"]
    assert script.seen[1].results == ["Open items:\n## Thé\n  2. [ ] Test it"]
    assert "## Thé\n    2. [ ] Test it" in project.cli("show", task).stdout
    assert "### Thé\n\n- [ ] Test it\n\n## Notes" in project.cli("goal", task).stdout


def test_a_refusal_tells_the_model_what_would_work(project):
    calls = {
        "again with `reason`": use("goal_update", skip=[1]),
        "`add` is empty": use("goal_update", add=[" "]),
        "Add fewer": use("goal_update", add=[f"Step {number}" for number in range(500)]),
        "The items are 1": use("goal_update", done=[7]),
        "mark it done again": use("goal_update", done=[1]),
        "`steps` is empty": use("submit_plan", plan="Idea", steps=[""]),
        "room for 499": use("submit_plan", plan="Idea", steps=[f"Step {number}" for number in range(500)]),
    }
    script = project.model.script(*calls.values(), ask())
    project.rest(project.start(script, checklist="- [ ] Paint (check: `false`)"), "needs_input")
    for advice, request in zip(calls, script.seen[1:], strict=True):
        assert advice in request.results[-1]
