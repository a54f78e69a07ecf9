"""The parts that need no GitHub: when to ask, where to, and what an answer comes to."""

import msgspec
import pytest

from sessions.supervisor.github.pacing import GAP, LATEST, SOONEST, WHILE_CHECKING, Pacing
from sessions.supervisor.github.pull_view import PullView
from sessions.supervisor.github.remotes import destination
from sessions.workspace.git.gateway import Git
from tests.supervisor.merging.helpers import program


def waits(pacing, look, times):
    now, found = 0.0, []
    for _ in range(times):
        look(now)
        found.append(pacing.due("a", "host") - now)
        now += found[-1]
    return found


@pytest.mark.parametrize(("checking", "longest"), [(False, LATEST), (True, WHILE_CHECKING)])
def test_a_quiet_pull_request_is_asked_ever_less_until_something_happens(checking, longest):
    pacing = Pacing()
    found = waits(pacing, lambda now: pacing.looked("a", "host", now, changed=False, checking=checking), 12)
    assert (found[0], found[-1], sorted(found)) == (SOONEST, longest, found)
    pacing.looked("a", "host", 0, changed=True, checking=checking)
    assert pacing.due("a", "host") == SOONEST


def test_a_limit_pauses_the_whole_host_for_ever_longer():
    pacing = Pacing()
    assert waits(pacing, lambda now: pacing.failed("b", "host", now, "limit"), 6) == [300, 600, 1200, 2400, 3600, 3600]
    pacing.began(7)
    assert pacing.due("c", "another host") == 7 + GAP
    pacing.looked("b", "host", 0, changed=False, checking=False)
    assert pacing.due("a", "host") == 7 + GAP


@pytest.mark.parametrize(
    ("runs", "standing"),
    [
        ("", "none"),
        ("a:SKIPPED", "none"),
        ("a:SUCCESS b:SKIPPED", "passed"),
        ("a:SUCCESS b:", "pending"),
        ("a:SUCCESS b:ACTION_REQUIRED", "pending"),
        ("a:SUCCESS b:CANCELLED", "failed"),
        ("a:CANCELLED a:SUCCESS", "passed"),
        ("a:FAILURE a:SUCCESS", "failed"),
        ("a:TIMED_OUT b:", "failed"),
    ],
)
def test_checks_pass_only_if_all_did(runs, standing):
    rollup = [dict(zip(("name", "conclusion"), run.split(":"), strict=True)) for run in runs.split()]
    assert msgspec.convert({"state": "OPEN", "statusCheckRollup": rollup}, PullView).standing == standing


@pytest.mark.parametrize(
    ("remotes", "expected"),
    [
        ({"origin": "git@github.com:o/r.git"}, ("origin", "github.com/o/r", None)),
        ({"origin": "ssh://git@ssh.github.com:443/o/r.js"}, ("origin", "github.com/o/r.js", None)),
        ({"origin": "https://me:token@git.example/o/r/"}, ("origin", "git.example/o/r", None)),
        ({"origin": "work:me/r.git", "upstream": "https://github.com/o/r"}, ("origin", "github.com/o/r", "me")),
        (
            {"origin": "https://git.example/me/r", "upstream": "git@github.com:o/r"},
            ("origin", "git.example/me/r", None),
        ),
        ({"box": "/srv/o/r.git"}, ("box", None, None)),
    ],
)
def test_the_repository_is_read_from_the_remotes(project, remotes, expected):
    program(
        project.folder / "bin/ssh", 'if [ "$2" = work ]; then echo hostname github.com; else echo "hostname $2"; fi'
    )
    for name, url in remotes.items():
        project.git("remote", "add", name, url)
    env = project.env | {"PATH": f"{project.folder}/bin:{project.env['PATH']}"}
    found = destination(Git(project.repo, env), "work", "main", None)
    assert (found.remote, found.repository, found.fork_owner) == expected
