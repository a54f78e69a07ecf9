"""The manual's links lead somewhere, and it names exactly the commands that exist."""

import re
from collections import defaultdict
from pathlib import Path

import typer.main

from agent_view.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTION = r"--[a-z-]+"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.M)
    return anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)


def test_every_link_leads_somewhere():
    assert [(page.name, link) for page in PAGES for link in links(page) if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))


def test_the_pages_that_messages_name_exist():
    source = "".join(path.read_text() for name in ("agent_view", "sessions") for path in (ROOT / name).rglob("*.py"))
    named = set(re.findall(r"docs/([\w-]+\.md)", source))
    assert named and named <= {page.name for page in PAGES}


def test_the_reference_has_exactly_the_commands_and_options_that_exist():
    reference = prose(ROOT / "docs" / "commands.md").partition("## For scripts")[0]
    named = defaultdict(set)
    for first_cell in re.findall(r"^\| (`.*?`) \|", reference, re.M):
        for usage in re.findall(r"`(.*?)`", first_cell):
            for name in ("run", "batch") if usage.startswith("--") else usage.split()[:1]:
                named[name].update(re.findall(OPTION, usage))
    assert named == {
        name: {word for param in command.params for word in param.opts if re.match(OPTION, word)} - {"--json"}
        for name, command in typer.main.get_command(app).commands.items()
    }
