"""A file of settings is read, or is refused in words that name it."""

import json
import os

import msgspec
import pytest
import tomlkit
from hypothesis import example, given
from hypothesis import strategies as st

from sessions import jsonc
from sessions.config import Config, ConfigError, load_config
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.tools.mcp.declared import described, read_declared
from sessions.tools.mcp.variables import usable
from tests.fuzz.damage import examples, replaced, some_of, spliced, spoilings

CONFIG = """model = "m"
max_running = 4
[providers.local]
base_url = "http://127.0.0.1:1/v1"
headers = { A = "b" }
parameters = { stop = ["x"] }
[models.m]
provider = "local"
prices = { input = 1.5, output = 2 }
[limits]
steps = 9
[sandbox]
hosts = ["*.example.invalid:80"]
[agents.a]
command = ["true"]
[notify]
command = ["true"]
[serve]
url = "https://box.example.invalid"
"""
TOML_PIECES = [*"\n\0\"'[]{}.=,#9_-", "a.", "[[", "{a=", "\\u0000", "\\ud800", "nan", "1e999", "1979-05-27", '"""']
SERVERS = {
    "mcpServers": {
        "a": {"command": "true", "args": ["${A:-b}", 1], "env": {"A": "$B"}, "cwd": "x", "timeout": 5},
        "b": {"type": "http", "url": "http://127.0.0.1:1/${env:A}", "headers": {"A": "b"}, "includeTools": ["t"]},
    }
}


@examples(150)
@given(spliced([CONFIG], TOML_PIECES))
@example("max_running = " + "9" * 5000)
@example("a." * 400_000 + "a = 1")
@example("[models.m.parameters]\na = " + "[" * 300 + "]" * 300)
def test_any_config(tmp_path, text):
    (file := tmp_path / "config.toml").write_text(text)
    try:
        config = load_config(Home(file, tmp_path), {})
    except ConfigError as error:
        assert str(file) in str(error)
    else:
        assert Config.model_validate_json(config.model_dump_json()) == config


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_what_is_no_file_is_refused(project, tmp_path, make):
    make(tmp_path / "config.toml")
    with pytest.raises(ConfigError, match="no ordinary file"):
        load_config(Home(tmp_path / "config.toml", tmp_path), {})
    make(project.repo / ".agent-view.toml")
    with pytest.raises(AgentViewError, match="no ordinary file"):
        project.client.repository()


@examples(15)
@given(spliced(['setup = "true"\ncheck = """\ntrue"""\n'], TOML_PIECES))
@example('check = "a\\u0000"')
@example("a." * 49_000 + "a = 1")
def test_any_file_of_a_repositorys_commands(project, text):
    project.write({".agent-view.toml": text})
    try:
        commands = project.client.repository().commands
    except AgentViewError as error:
        assert ".agent-view.toml" in str(error) and "A bug" not in str(error)
    else:
        assert commands == {name: it for name, it in tomlkit.parse(text).items() if it}
        assert "\0" not in "".join(commands.values())


def test_any_mcp_server_is_usable_or_has_a_note(tmp_path):
    for path, odd in some_of(spoilings(SERVERS), 150):
        if path != ("mcpServers",):
            (tmp_path / ".mcp.json").write_text(json.dumps(replaced(SERVERS, path, odd)))
            ready = usable(declared := read_declared(tmp_path), tmp_path, Config(), {"A": "a"})
            assert len(ready.servers) == 2 or ready.notes, (path, odd)
            msgspec.json.encode([declared.digest, *map(described, ready.servers.values()), *map(str, ready.notes)])


def test_too_many_mcp_servers(tmp_path):
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {key: {"command": "true"} for key in range(101)}}))
    declared = read_declared(tmp_path)
    assert not declared.servers and "over 100 servers" in str(declared.notes[0])


tricky = st.text('/*,]}"\\\n a', max_size=5)


@examples(60)
@given(st.lists(st.dictionaries(tricky, tricky, max_size=2), min_size=1), st.sampled_from(['/* "\n*/', '// "/*', ""]))
def test_comments_and_last_commas_change_no_value(value, comment):
    text = json.dumps(value, indent=1).removesuffix("\n]") + ",\n]"
    assert jsonc.loads(text.replace("\n", f" {comment}\n")) == value
