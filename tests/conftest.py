import contextlib
import gc
import itertools

import psutil
import pytest
from hypothesis import settings

from sessions.client import Client
from tests.support.github.server import GitHub
from tests.support.installed_agents import Machine
from tests.support.installs import Install
from tests.support.model_server import ModelServer
from tests.support.project import Project, eventually, is_running

pytest_plugins = ["tests.support.programs", "tests.support.bench", "tests.support.gits"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Collect garbage as seldom as `agent-view` does. Otherwise it is a quarter of the work of imports and drawing."""
    gc.set_threshold(200_000)


def pytest_collection_finish():
    gc.freeze()


def pytest_itemcollected(item):
    if {"lone", "other_home"}.intersection(item.fixturenames):
        item.add_marker(pytest.mark.supervisors)


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()
    assert not server.rejected, f"a provider would have refused a request: {server.rejected[0]}"


@pytest.fixture(scope="session")
def shared_homes(tmp_path_factory):
    """Each serves only so many tests, since its supervisor goes on watching every repository that they leave."""

    def homes():
        while True:
            home = tmp_path_factory.mktemp("home")
            try:
                yield from itertools.repeat(home, 60)
            finally:
                Client(home, {"AGENT_VIEW_HOME": str(home)}).stop_supervisor()

    with contextlib.closing(homes()) as in_turn:
        yield in_turn


@pytest.fixture
def shared_home(shared_homes):
    return next(shared_homes)


@pytest.fixture(scope="module")
def module_home(tmp_path_factory):
    """For a module's own `shared_home`, when its tests leave the supervisor unfit for others."""
    home = tmp_path_factory.mktemp("home")
    yield home
    Client(home, {"AGENT_VIEW_HOME": str(home)}).stop_supervisor()


@pytest.fixture
def project(tmp_path, shared_home, model):
    """A new repository on a supervisor that other tests share, since starting one takes a second."""
    project = Project(tmp_path, shared_home, model)
    yield project
    (shared_home / "config.toml").unlink(missing_ok=True)
    if project.client.supervisor_pid():
        for task in project.client.tasks(everywhere=True):
            if task.active or task.state == "needs_input":
                project.client.stop(task.id)


@pytest.fixture
def lone(tmp_path, model):
    """A new repository with a home of its own, for tests that kill the supervisor or count all that it has."""
    (tmp_path / "home").mkdir()
    project = Project(tmp_path, tmp_path / "home", model)
    yield project
    project.client.stop_supervisor()


@pytest.fixture
def github(request):
    """Gives the test's `lone`, or else its `project`, an origin on a GitHub that the real gh and git can reach."""
    github = GitHub(request.getfixturevalue("lone" if "lone" in request.fixturenames else "project"))
    yield github
    if github.project.client.supervisor_pid():  # or it would go on asking at a port that another test may be given
        for task in github.project.client.tasks():
            if task.in_review:
                github.project.client.discard(task.id)
    github.close()


@pytest.fixture
def machine(lone):
    return Machine(lone)


@pytest.fixture(scope="session")
def first_install(tmp_path_factory):
    return Install.of_first_release(tmp_path_factory.mktemp("first-release"))


@pytest.fixture(scope="session", autouse=True)
def no_supervisor_is_left(tmp_path_factory):
    """Set up first, so it looks after every other fixture has tidied up."""
    yield
    folder = f"{tmp_path_factory.getbasetemp()}/"
    ours = [
        process
        for process in psutil.process_iter(["cmdline"])
        if "sessions.supervisor" in (words := process.info["cmdline"] or ())
        and any(word.startswith(folder) for word in words)
    ]
    with contextlib.suppress(AssertionError):  # one that was just stopped may still be on its way out
        eventually(lambda: not any(is_running(process.pid) for process in ours), 10)
    left = [process for process in ours if is_running(process.pid)]
    for process in left:
        process.kill()
    assert not left, f"supervisors were left running: {[process.info['cmdline'][-1] for process in left]}"
