"""A team, as the command line tells of it."""

import json
import re

from tests.support.asking_team import asking_team


def test_a_team_is_listed_shown_and_waited_for(project):
    lead = project.rest(project.start(asking_team(project), lead=True), "running")
    base, side, top = (part.id for part in lead.team.parts)

    waited = project.cli("wait", lead.id, status=3).stderr
    assert f"{side} side, a part of {lead.id} (question): Which side?" in waited
    assert f"Next: agent-view continue {side} ANSWER" in waited

    listed = project.cli("list", "--all").stdout.splitlines()[1:]
    assert [line.split()[0] for line in listed] == [lead.id, base, side, top]
    assert re.search(r"! needs you .* 1/3 .* side needs you", listed[0])
    assert re.search(r"└ top .* after side$", listed[3])
    assert {task["id"] for task in json.loads(project.cli("list", "--json").stdout)} == {lead.id, side, top}

    assert (
        f"{base}  base  landed\n  {side}  side  needs you\n  {top}  top   after side"
        in project.cli("show", lead.id).stdout
    )
    assert "queued · after side" in project.cli("show", top).stdout
    assert re.search(r"message +from base:\n +> Prices are in pence", project.cli("logs", lead.id).stdout)
    assert "discarded with it: side, top." in project.cli("discard", lead.id, status=1).stderr

    project.cli("stop", side)
    assert f"Next: agent-view continue {side}\n" in project.cli("wait", lead.id, status=3).stderr
    project.cli("continue", side, "Left")
    assert lead.id in project.cli("wait", lead.id).stderr
    assert "merge" not in project.cli("wait", side).stderr
