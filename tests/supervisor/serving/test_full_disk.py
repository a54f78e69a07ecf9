import contextlib
import subprocess
import threading

import pytest

from sessions.client import AgentViewError
from tests.supervisor.merging.helpers import Gate
from tests.support.project import eventually
from tests.support.scripts import finish, write
from tests.teams.helpers import WAIT, Hold, delegate, files_of, lead, send, when, writer


@pytest.fixture
def cramped(lone):
    """A home on a small disk of its own."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "agent-view-test", lone.home]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield lone
    lone.client.stop_supervisor()
    subprocess.run(["umount", "--lazy", lone.home], check=True)


def fill(path):
    with contextlib.suppress(OSError), path.open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


def test_a_full_disk_refuses_commands_and_loses_nothing(cramped):
    earlier = cramped.done(write("earlier.txt"), finish())
    full = threading.Event()
    script = cramped.model.script(write("before.txt"), lambda _: full.wait(60) and finish())
    task = cramped.start(script)
    eventually(lambda: cramped.client.task(task.id).diff.files and len(script.seen) == 2)
    fill(cramped.home / "ballast")
    full.set()
    for command in (lambda: cramped.start(script), lambda: cramped.client.continue_(earlier.id, "More")):
        with pytest.raises(AgentViewError, match="space"):
            command()
    assert len(cramped.client.tasks()) == 2

    (cramped.home / "ballast").unlink()
    if cramped.rest(task, None).state == "failed":
        cramped.client.continue_(task.id)
    cramped.rest(task)
    assert [result.refusal for result in cramped.client.merge(earlier.id, task.id)] == [None, None]
    assert (cramped.read("earlier.txt"), cramped.read("before.txt")) == ("x\n", "x\n")


def test_a_team_goes_on_after_the_disk_filled_during_a_landing(cramped):
    gate, hold = Gate(cramped), Hold(cramped)
    split = delegate(writer(cramped, "a", check=f"{gate.line}; touch {cramped.folder}/checked"))
    task, _ = lead(cramped, split, hold.turn, write("own"), WAIT, send("a", "Finish again"), WAIT, finish())
    when(cramped, task, "a", lambda it: it.merging)
    (checked := cramped.folder / "checked").unlink()
    gate.shut(), hold.let_go(), gate.reached()
    fill(cramped.home / "ballast")
    gate.open(), eventually(checked.exists)
    with pytest.raises(TimeoutError):
        cramped.client.wait(task.id, timeout=1)
    (cramped.home / "ballast").unlink()
    assert files_of(cramped.rest(task)) == {"a", "own"}
