import contextlib

import pytest

from sessions.client import Client
from tests.support.project import Project
from tests.support.ray_cluster import RayCluster


@pytest.fixture(scope="package")
def shared_cluster():
    with contextlib.closing(RayCluster()) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.mend()
    return shared_cluster


@pytest.fixture(scope="package")
def cluster_home(tmp_path_factory, shared_cluster):
    """One supervisor and one driver serve every test."""
    home = tmp_path_factory.mktemp("home")
    yield home
    Client(home, {"AGENT_VIEW_HOME": str(home)}).stop_supervisor()


@pytest.fixture
def project(tmp_path, cluster_home, model, cluster):
    project = Project(tmp_path, cluster_home, model)
    cluster.serve(project)
    yield project
    for task in project.client.tasks():
        if task.active or task.state == "needs_input":
            project.client.stop(task.id)
