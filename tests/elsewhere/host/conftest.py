import pytest

from tests.support.box import Box


@pytest.fixture
def new_box(lone):
    """A host that is yet to be added."""
    box = Box(lone)
    yield box
    box.close()
    assert not any(log.read_text() for log in lone.home.glob("links/*/state/supervisor.log"))


@pytest.fixture
def box(new_box, lone):
    new_box.add()
    yield new_box
    assert not (lone.home / "state/tasks.db").exists(), "a supervisor was started on this machine"
