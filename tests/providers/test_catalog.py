"""Which endpoint, key, window and price a name leads to. Nothing here makes a request."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from sessions.config import Config, parse_config
from sessions.errors import NoModelError
from sessions.providers.catalog import resolve_model
from sessions.providers.prices import Tokens

MANUAL = Path(__file__).parents[2] / "docs" / "configuration.md"
LOCAL = "http://127.0.0.1:1/v1"
LAB = {"base_url": "http://127.0.0.1:2/v1"}
BOTH = {"OPENAI_API_KEY": "dummy-openai", "ANTHROPIC_API_KEY": "dummy-anthropic"}


def resolve(name=None, env=BOTH, **config):
    model = resolve_model(Config(**config), env, name)
    assert resolve_model(Config(**config), env, model.name) == model
    return model


@pytest.mark.parametrize(("variable", "api"), [("OPENAI_API_KEY", "responses"), ("ANTHROPIC_API_KEY", "messages")])
def test_a_key_alone_gives_a_model_with_a_known_window_and_price(variable, api):
    model = resolve(env={variable: " dummy-key\n"})
    assert (model.api, model.provider.key) == (api, "dummy-key")
    assert model.window > 128_000 and 0 < model.prices.cached < model.prices.input < model.prices.output
    assert "dummy-key" not in repr(model)


@pytest.mark.parametrize("name", ["qwen3:8b", "openai/gpt-oss-20b", "anthropic/claude-sonnet-5", "gpt-5"])
def test_a_server_named_in_the_environment_gets_names_as_they_are(name):
    model = resolve(name, {**BOTH, "OPENAI_BASE_URL": LOCAL + "/"}, context_window=9000)
    assert (model.api, model.base_url, model.id, model.window, model.prices) == ("chat", LOCAL, name, 9000, None)


def test_names_find_their_provider():
    config = {"providers": {"lab": LAB}, "models": {"fast": {"provider": "lab", "id": "small", "window": 5000}}}
    found = [resolve(name, **config) for name in (None, "lab:qwen3:8b", "qwen3", "gpt-5", "claude-opus-5")]
    assert [(model.provider.name, model.id) for model in found] == [
        ("lab", "small"),
        ("lab", "qwen3:8b"),
        ("lab", "qwen3"),
        ("openai", "gpt-5"),
        ("anthropic", "claude-opus-5"),
    ]
    assert found[0].window == 5000


@pytest.mark.parametrize("name", ["lab", "openai", "anthropic"])
def test_a_key_goes_only_to_the_address_that_it_came_with(name):
    assert resolve(f"{name}:m", providers={name: LAB}).provider.key is None


def test_a_key_that_came_with_another_address_never_goes_to_its_namesake():
    official = {"openai": {"base_url": "https://api.openai.com/v1"}}
    with pytest.raises(NoModelError, match="key_variable"):
        resolve("gpt-5", {**BOTH, "OPENAI_BASE_URL": LOCAL}, providers=official)


@pytest.mark.parametrize(
    ("name", "env", "config", "message"),
    [
        (None, {}, {}, "ANTHROPIC_API_KEY or OPENAI_API_KEY"),
        (None, {**BOTH, "OPENAI_BASE_URL": LOCAL}, {}, "AGENT_VIEW_MODEL"),
        ("m", {"OPENAI_BASE_URL": "localhost:1"}, {}, "OPENAI_BASE_URL should be an address"),
        ("claude-opus-5", {"OPENAI_API_KEY": "dummy"}, {}, "ANTHROPIC_API_KEY is not set"),
        ("gpt-5", {"OPENAI_API_KEY": "“dummy”"}, {}, "Copy the key again"),
        ("lab:m", {}, {"providers": {"lab": {**LAB, "key_variable": "LAB_KEY"}}}, "LAB_KEY is not set"),
        ("m", {}, {"providers": {"lab": LAB, "home": LAB}}, "lab:m or home:m"),
        ("m", {}, {"providers": {"lab": LAB}, "models": {"m": {"provider": "labs"}}}, "Did you mean `lab`"),
        ("m", {}, {"providers": {"lab": {}}}, "base_url"),
    ],
)
def test_what_is_missing_is_named(name, env, config, message):
    with pytest.raises(NoModelError, match=message):
        resolve(name, env, **config)


@pytest.mark.parametrize("name", ["claude-sonnet-4-5", "claude-sonnet-5-5", "gpt-5.4", "gpt-6.1-sol"])
@pytest.mark.parametrize("length", [50_000, 600_000])
def test_costs_agree_with_the_price_list(name, length):
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=length, cache_read_tokens=30_000, cache_write_tokens=5000, output_tokens=700)
    expected = float(calc_price(usage, name).total_price)
    assert resolve(name).cost(Tokens(length, 30_000, 5000, 700)) == pytest.approx(expected)


def test_resolving_a_model_loads_nothing_heavy():
    code = (
        "import sys, sessions.providers.models, sessions.providers.catalog as catalog;"
        "catalog.resolve_model(catalog.Config(), {'OPENAI_API_KEY': 'dummy'}, None);"
        "print({'openai', 'anthropic', 'httpx2', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize("recipe", re.findall(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL), ids=lambda _: "")
def test_each_recipe_in_the_manual_gives_a_model(recipe):
    config = parse_config(recipe, MANUAL)
    model = resolve_model(config, dict.fromkeys(config.key_variables, "dummy"), None)
    assert model.prices or model.base_url.startswith("http://127.0.0.1")
