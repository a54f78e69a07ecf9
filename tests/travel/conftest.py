import pytest

from sessions.client import Client
from tests.support.travel import clone_of


@pytest.fixture(scope="session")
def other_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("other-home")
    yield home
    Client(home, {"AGENT_VIEW_HOME": str(home)}).stop_supervisor()


@pytest.fixture
def there(project, other_home):
    """A clone on another machine, whose user lets tasks run any command."""
    there = clone_of(project, other_home)
    there.configure('permissions = "full"\n')
    yield there
    for task in there.client.tasks(everywhere=True):
        if task.active:
            there.client.stop(task.id)
