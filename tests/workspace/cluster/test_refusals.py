"""What cannot run on a cluster is refused, and never runs here instead."""

import pytest

from sessions.errors import AgentViewError
from sessions.workspace.cluster import access
from tests.support.scripts import finish

ADDRESS = '[cluster]\naddress = "127.0.0.1:6379"\n'


def refusal(project, **options):
    with pytest.raises(AgentViewError) as refused:
        project.start(project.model.script(finish()), on="cluster", **options)
    assert not project.client.tasks()
    return str(refused.value)


def test_without_the_table_the_error_gives_its_lines(project):
    assert '[cluster]\naddress = "HOST:6379"' in refusal(project)
    assert "cluster" in project.cli("run", "x", "--on", "moon", status=2).stderr


def test_without_ray_the_error_names_the_extra(project, monkeypatch):
    project.configure(ADDRESS)
    monkeypatch.setattr(access, "find_spec", lambda _: None)

    with pytest.raises(AgentViewError, match=r"pipx install .* '\.\[cluster\]'"):
        access.ClusterAccess(project.client.home).settings(project.env)


def test_a_mistake_in_the_table_is_named(project):
    mistakes = {
        "[cluster]\nprocessors = 2": "`cluster.address` is missing",
        '[cluster]\naddress = "ray://head:10001"': "should be the host and port",
        '[cluster]\naddress = "local"': "should be the host and port",
        f"{ADDRESS}procesors = 2": "Did you mean `processors`?",
        f"{ADDRESS}processors = 1.5": "should be a whole number",
        f'{ADDRESS}memory = "8GB"': "`cluster.memory` should be a valid number",
    }
    for text, complaint in mistakes.items():
        project.configure(text)
        assert complaint in refusal(project)


def test_an_outside_agent_and_files_that_a_worker_would_lack_are_refused(project):
    project.configure(f'{ADDRESS}[agents.other]\ncommand = ["true"]\n')
    assert "other runs its own commands" in refusal(project, agent="other")

    project.commit({".gitattributes": "*.txt filter=lfs\n"})
    assert "uses Git LFS" in refusal(project)
