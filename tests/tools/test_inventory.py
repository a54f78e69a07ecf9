"""What `doctor` and the trust dialog show of rules, skills and MCP servers."""

import json

import pytest

from tests.support.dashboard import dashboard

SKILL = "---\nname: release\n---\n"


@pytest.fixture
def furnished(project):
    servers = {"[b]db": {"command": "db", "args": ["[/x]\x1b[2J"]}, "live": {"type": "ws", "url": "wss://a.example"}}
    project.commit(
        {
            "AGENTS.md": "Use tabs.",
            "CLAUDE.md": "Use tabs.",
            "GEMINI.md": "See @docs/gone.md and @.env",
            "web/AGENTS.md": "rule\n" * 9000,
            ".cursor/rules/[red]manual.mdc": "By hand.",
            ".claude/rules/api.md": "---\npaths: api/**\n---\nVersion it.",
            ".agents/skills/release/SKILL.md": f"{SKILL}Tag it.",
            ".claude/skills/ship/SKILL.md": f"{SKILL}Push it.",
            ".mcp.json": json.dumps({"mcpServers": servers}),
        }
    )
    project.write({".env": "A=1", ".git/info/exclude": "CLAUDE.local.md", "api/CLAUDE.local.md": "Mine."})
    project.write({".claude/rules/api.md": "---\npaths: api/**\n---\nVersion it twice."})
    return project


def test_doctor_says_what_was_found_and_what_was_passed_over(furnished):
    shown = furnished.cli("doctor").stdout
    for line in (
        "Always: AGENTS.md, GEMINI.md",
        "For matching files: .claude/rules/api.md",
        "In their folders: api/CLAUDE.local.md, web/AGENTS.md",
        "CLAUDE.md says the same as AGENTS.md",
        "manual.mdc is applied only by hand",
        "@docs/gone.md in GEMINI.md was not found",
        "@.env in GEMINI.md leads to .env, which is not committed",
        "web/AGENTS.md is too long",
        "api.md has changes that tasks do not get",
        ".agents/skills: release",
        ".claude/skills/ship has the name of .agents/skills/release",
        ".mcp.json is not trusted as it stands ([b]db)",
        "'live' in .mcp.json uses the transport ws",
    ):
        assert line in shown
    furnished.client.trust()
    assert "[b]db, from .mcp.json" in furnished.cli("doctor").stdout


async def test_the_dashboard_shows_the_same_as_text(furnished):
    async with dashboard(furnished, size=(160, 70)) as user:
        await user.app.run_action("doctor")
        await user.sees("[red]manual.mdc", "Always: AGENTS.md", "is not trusted")
        await user.press("escape")
        await user.app.run_action("trust")
        await user.sees("[b]db", "db '[/x]␛[2J'", "transport ws")
        await user.press("y")
        await user.until(lambda: furnished.client.repository().servers_trusted)
