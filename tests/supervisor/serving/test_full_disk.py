import contextlib
import subprocess
import threading

import pytest

from sessions.client import AgentViewError
from tests.support.project import eventually
from tests.support.scripts import finish, write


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
