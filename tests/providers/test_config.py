import pytest

from sessions.config import Config, ConfigError, load_config
from sessions.home import Home

TEXT = """\
model = "fast"  # for everyday work
max_running = 4

[providers.lab]
base_url = "http://127.0.0.1:1/v1/"
key_variable = "LAB_KEY"

[models.fast]
provider = "lab"

[mcp.docs]
url = "http://127.0.0.1:2/mcp"
key_variable = "DOCS_KEY"
"""


@pytest.fixture
def load(tmp_path):
    home = Home.locate({"AGENT_VIEW_HOME": str(tmp_path)})

    def load(content=None, **env):
        if content is not None:
            home.config_file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(home, env)

    return load


def test_no_file_is_needed_and_only_the_given_environment_counts(load, monkeypatch):
    monkeypatch.setenv("AGENT_VIEW_MODEL", "the-supervisors")
    assert load() == Config()


def test_the_environment_overrides_the_file(load):
    config = load(TEXT, AGENT_VIEW_MODEL="other", AGENT_VIEW_MAX_RUNNING="", AGENT_VIEW_CONTEXT_WINDOW=" 8000")
    assert (config.model, config.max_running, config.context_window) == ("other", 4, 8000)


def test_an_edit_takes_effect_at_once(load):
    assert [load(f"max_running = {number}").max_running for number in (1, 2)] == [1, 2]


def test_every_key_variable_is_known(load):
    assert load(TEXT).key_variables == {
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "LAB_KEY",
        "DOCS_KEY",
    }


def test_a_file_saved_on_windows(load):
    assert load(TEXT.replace("\n", "\r\n").encode("utf-8-sig")) == load(TEXT)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('modle = "x"', "`modle` is not a setting. Did you mean `model`?"),
        ("[limit]\nsteps = 1", "Did you mean `limits`?"),
        ("[limits]\nStep = 1", "`limits.Step` is not a setting. Did you mean `steps`?"),
        ('[providers.a]\nbaseurl = "x"', "Did you mean `base_url`?"),
        ("[models.a]\nprices = { input = 1, outptu = 2 }", "`models.a.prices.outptu` is not a setting. Did you mean"),
        ("[models.gpt-5.4]\nwindow = 1", "needs quotes"),
        ("[sandbox]\nzzz = 1", "The choices are network, "),
        ('[limits]\nmodel = "x"', "top of the file"),
        ('[providers.a]\napi_key = "sk-secret"', "`key_variable`"),
        ('[providers.a]\nkey_variable = "sk-secret"', "not the key itself"),
        ('[providers.a]\nbase_url = "localhost:1"', "http://"),
        ('[providers.a]\nbase_url = "http://me:sk-secret@localhost"', "no user name"),
        ('[providers.a]\nheaders = { A = "sk-secret\\nB: c" }', "one line"),
        ('[providers.a]\napi = "openai"', "'chat', 'responses' or 'messages'"),
        ('[agents.a]\ncommand = "run me"', "should be a list"),
        ("[agents.a]", "`agents.a.command` is missing"),
        ("limits = 3", "should be a table"),
        ("[limits]\ndaily_cost = true", "`limits.daily_cost` should be a number"),
        ("max_running = true", "`max_running` should be a number"),
        ("max_running = 0", "`max_running` should be greater than 0"),
        ("\nmodel = sk-secret", "line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (TEXT.encode("utf-16"), "Save it again as UTF-8"),
        ("#" * 1_000_001, "too large"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_file_and_no_secret(load, content, message):
    with pytest.raises(ConfigError) as raised:
        load(content)
    assert message in str(raised.value) and "config.toml" in str(raised.value) and "sk-secret" not in str(raised.value)


def test_a_bad_variable_is_named(load):
    with pytest.raises(ConfigError, match=r"^AGENT_VIEW_CONTEXT_WINDOW should be a valid integer"):
        load(AGENT_VIEW_CONTEXT_WINDOW="128k")
