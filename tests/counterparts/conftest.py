import contextlib
import socket

import pytest

from tests.counterparts.agents import AGENTS
from tests.counterparts.agents_model import AgentsModel


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    """Others' programs may call home, whatever their settings say."""
    if any(name.startswith(("eth", "en", "wl")) for _, name in socket.if_nameindex()):
        pytest.exit("These tests need a network namespace with only loopback. Run `make counterparts`.", 1)


@pytest.fixture
def model(request, model):
    if "agent" not in request.fixturenames:
        yield model
        return
    with contextlib.closing(AgentsModel()) as server:
        yield server


@pytest.fixture(params=AGENTS, ids=lambda kind: kind.name)
def agent(request):
    """A real agent on PATH, which no config names, for a user with no key of their own."""
    project = request.getfixturevalue("lone" if "lone" in request.fixturenames else "project")
    project.unset_model()
    agent = request.param()
    agent.set_up(project)
    return agent
