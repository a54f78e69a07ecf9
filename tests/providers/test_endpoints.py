"""What follows from where a model is: its API, its key and its cost."""

from dataclasses import replace

import pytest

from sessions.config import Config
from sessions.events import UserMessage
from sessions.providers.apis import request_body
from sessions.providers.catalog import resolve_model
from sessions.providers.request import ModelError, ModelRequest
from tests.support.scripts import Turn, finish, shell

EU, AZURE = "https://eu.api.openai.com/v1", "https://team.openai.azure.com/openai/v1"


def at(base_url, model_id, **provider):
    return resolve_model(Config(providers={"own": {"base_url": base_url, **provider}}), {}, f"own:{model_id}")


@pytest.mark.parametrize(
    ("base_url", "model_id", "api"),
    [
        (EU, "gpt-6.1-sol", "responses"),
        (AZURE, "gpt-5.4-mini", "responses"),
        (AZURE, "gpt-5.1-codex", "responses"),
        (AZURE, "gpt-4.1", "chat"),
        (AZURE, "gpt-35-turbo", "chat"),
        (AZURE, "DeepSeek-V4", "chat"),
        ("https://api.openai.com.gateway.invalid/v1", "gpt-6.1-sol", "chat"),
    ],
)
def test_current_gpt_models_get_responses_where_it_is_known_to_be(base_url, model_id, api):
    assert at(base_url, model_id).api == api
    assert resolve_model(Config(), {"OPENAI_BASE_URL": base_url}, model_id).api == api
    assert at(base_url, model_id, api="chat").api == "chat"


async def test_a_gateway_that_refuses_gpts_tools_gets_advice_that_works(chat):
    chat.connect(model={"id": "gpt-6.1-sol"})
    with pytest.raises(ModelError, match=r'`api = "responses"` under \[providers.local\]'):
        await chat.ask(Turn("Hi"))
    chat.server.rejected.clear()
    chat.connect("responses", model={"id": "gpt-6.1-sol"})
    assert (await chat.ask(Turn("Hi"))).text == "Hi"


async def test_a_server_without_responses_is_not_said_to_need_it(chat):
    chat.connect(model={"api": "responses"})
    with pytest.raises(ModelError, match="base_url"):
        await chat.ask(Turn(status=404, error="Cannot POST /v1/responses"))


def test_mistral_is_not_sent_the_option_that_it_refuses():
    request = ModelRequest("", [UserMessage(text="Hi")])
    assert "stream_options" not in request_body(at("https://api.mistral.ai/v1", "m"), request)


@pytest.mark.parametrize(("model_id", "uplift"), [("gpt-6.1-sol", 1.1), ("gpt-4.1", 1)])
def test_a_regional_host_has_openais_window_and_prices(model_id, uplift):
    regional, main = at(EU, model_id), at("https://api.openai.com/v1", model_id)
    assert regional.window == main.window and regional.prices.output == pytest.approx(main.prices.output * uplift)


@pytest.mark.parametrize(
    ("base_url", "model_id", "known"),
    [
        (EU, "gpt-6.1-sol", True),
        (AZURE, "gpt-6.1-sol", True),
        (AZURE, "our-deployment", False),
        ("https://openrouter.ai/api/v1", "maker/brand-new", True),
        ("http://127.0.0.1:1/v1", "gpt-6.1-sol", False),
    ],
)
def test_whether_a_limit_on_cost_can_hold(base_url, model_id, known):
    assert at(base_url, model_id).cost_is_known == known


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 3}, 3),
        ({"cost": 0}, 0),
        ({"cost": 2, "is_byok": False, "cost_details": {"upstream_inference_cost": 2}}, 2),
        ({"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 10}}, 10.5),
        ({"cost": -1}, None),
        ({"cost": "free"}, None),
        ({"cost": float("nan")}, None),
    ],
)
async def test_the_cost_that_a_router_reports(talk, usage, cost):
    assert (await talk.ask(Turn("Hi", usage=usage))).usage.cost == cost


async def test_the_users_own_prices_come_first(chat):
    chat.connect(model={"prices": {"input": 0, "output": 1000}})
    assert chat.model.cost_is_known and (await chat.ask(Turn("Hi", usage={"cost": 3}))).usage.cost == 0.01


def test_a_reported_cost_stops_a_task_at_its_limit(project):
    script = project.model.script(replace(shell("true"), usage={"cost": 3}), finish())
    task = project.rest(project.start(script, max_cost=1), "needs_input")
    assert (task.pending.kind, task.usage.cost, len(script.seen)) == ("limit", 3, 1)


@pytest.mark.parametrize(
    ("env", "key"),
    [
        ({"ANTHROPIC_API_KEY": ""}, "token"),
        ({"ANTHROPIC_API_KEY": "key"}, "key"),
        ({"ANTHROPIC_API_KEY": "key", "ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}, "token"),
    ],
)
def test_anthropics_key_goes_to_anthropic_and_its_token_to_a_gateway(env, key):
    assert resolve_model(Config(), {"ANTHROPIC_AUTH_TOKEN": "token", **env}, "claude-opus-5").provider.key == key
