"""The commands behind the set-up screen and `doctor`, through a real supervisor."""

import pytest

from sessions.errors import AgentViewError
from sessions.reports import Endpoint
from tests.support.project import KEY
from tests.support.scripts import Turn, finish


@pytest.fixture
def bare(project):
    """No model is set up, but there is a key in LAB_KEY."""
    project.unset_model()
    project.env["LAB_KEY"] = KEY
    return project


def findings(project):
    return {finding.subject: finding for finding in project.client.doctor()}


def test_the_environment_alone_is_enough(project):
    settings = project.client.settings()
    assert (settings.model, settings.models, settings.problem) == ("scripted", ("scripted",), None)
    assert settings.endpoints == (Endpoint(name="openai", base_url=project.model.url, key_variable="OPENAI_API_KEY"),)
    assert settings.permissions == ("ask" if settings.sandbox_problem else "sandbox")


@pytest.mark.parametrize("api", ["chat", "messages"])
def test_from_nothing_to_a_finished_task(bare, api):
    endpoint = Endpoint(name="lab", api=api, base_url=bare.model.url, key_variable="LAB_KEY")
    assert "No model is set up" in bare.client.settings().problem
    assert bare.client.list_models(endpoint) == ["scripted"]
    bare.client.try_model(endpoint, "scripted")
    saved = bare.client.save_settings(endpoint=endpoint, model="scripted")
    assert (saved.model, saved.problem, saved.endpoints) == ("lab:scripted", None, (endpoint,))
    assert KEY not in (bare.home / "config.toml").read_text()
    assert bare.done(finish()).model == "lab:scripted"


def test_saving_keeps_comments_and_links_and_refuses_what_would_do_harm(bare):
    real = bare.folder / "dotfiles.toml"
    before = '# Mine\nagent = "helper"\n\n[agents.helper]  # from work\ncommand = ["sh"]\n'
    real.write_bytes(before.replace("\n", "\r\n").encode("utf-8-sig"))
    (bare.home / "config.toml").symlink_to(real)
    assert bare.client.settings().problem is None

    saved = bare.client.save_settings(
        endpoint=Endpoint(name="lab", base_url=bare.model.url), model='a"b', theme="light"
    )
    assert (saved.model, saved.agent, saved.theme) == ('lab:a"b', None, "light")
    after = real.read_text()
    assert after.startswith("# Mine\n") and '[agents.helper]  # from work\ncommand = ["sh"]\n' in after

    for wrong in ({"key_variable": KEY}, {"base_url": "localhost"}, {"name": "a:b"}):
        with pytest.raises(AgentViewError) as raised:
            bare.client.save_settings(endpoint=Endpoint(**{"name": "lab", "base_url": bare.model.url, **wrong}))
        assert KEY not in str(raised.value) and real.read_text() == after


def test_saving_the_environments_endpoint_does_not_tie_another_key_to_it(project):
    (endpoint,) = project.client.settings().endpoints
    assert project.client.save_settings(endpoint=endpoint, model="scripted").endpoints == (endpoint,)
    del project.env["OPENAI_BASE_URL"]
    assert project.client.settings().endpoints == (Endpoint(name="openai", base_url=project.model.url),)


def test_a_broken_config_is_reported_and_left_alone(project):
    project.configure('modle = "x"')
    assert "Did you mean `model`?" in project.client.settings().problem
    assert findings(project)["config"].level == "error"
    with pytest.raises(AgentViewError, match="modle"):
        project.client.save_settings(theme="light")
    assert (project.home / "config.toml").read_text() == 'modle = "x"'


def test_doctor_and_the_trial_ask_the_model_for_a_call(project):
    assert [findings(project)[subject].level for subject in ("git", "config", "model")] == ["ok"] * 3
    project.model.side["trial"] = Turn("I am ready!")
    assert findings(project)["model"].level == "warning"
    with pytest.raises(AgentViewError, match="did not call the tool"):
        project.client.try_model(project.client.settings().endpoints[0], "scripted")
    project.model.side["trial"] = Turn(status=401, error="No")
    assert "OPENAI_API_KEY" in findings(project)["model"].text
