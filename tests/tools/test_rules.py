import os

import pytest
from msgspec.structs import replace

from sessions.agent.rules import Rules, rules_not_in_worktree
from sessions.events import Notice
from sessions.tools.guidance.wording import MAX_RULES_CHARACTERS, SKILL_INDEX_CHARACTERS
from sessions.tools.reading import ReadFile
from sessions.tools.tool import ToolError
from tests.support.project import KEY
from tests.support.scripts import finish


class Conversation:
    def __init__(self, job):
        self.rules, self.context = Rules(job), []

    async def step(self, *touched):
        news = await self.rules.news(touched, self.context.__contains__)
        self.context += news
        return "\n".join(news)


def commit(job, files):
    """To the checkout, as if before the task began."""
    job.task = replace(job.task, base=job.project.commit(files))
    job.project.git("merge", "--quiet", "--ff-only", "main", cwd=job.worktree)


def warnings(job):
    return " ".join(event.text for event in job.events)


def skill(job, name, description, under=None, tool=".agents"):
    text = f"\ufeff---\r\nname: {name}\r\ndescription: {description}\r\n---\r\nThe body of {name}.\r\n"
    return job.put(f"{tool}/skills/{name}/SKILL.md", text, under)


async def test_rules_are_given_once_and_again_after_compaction(job):
    job.put("AGENTS.md", "\ufeffUse tabs.\r\n")
    job.put("CLAUDE.md", "Use tabs.\n")
    talk = Conversation(job)
    assert await talk.step() == "Rules for this repository, from AGENTS.md:\n\nUse tabs."
    assert await talk.step("one.txt") == ""
    talk.context.clear()
    assert "Use tabs." in await talk.step()


async def test_nested_rules_come_when_the_agent_works_below_them(job):
    job.put("web/CLAUDE.md", "Web rules.")
    job.put("web/app/AGENTS.md", "App rules.")
    job.put("api/AGENTS.md", "API rules.")
    job.put("../AGENTS.md", "Not this repository's.")
    talk = Conversation(job)
    assert await talk.step("one.txt", "../x", "a\0b") == ""
    news = await talk.step("web/app/new/file.js")
    assert news.index("Web rules.") < news.index("App rules.") and "API" not in news
    assert "API rules." in await talk.step(str(job.worktree / "api"))


async def test_every_change_is_appended(job):
    talk = Conversation(job)
    for text in ("First.", "The second.", "First."):
        file = job.put("AGENTS.md", text)
        assert (await talk.step()).endswith(text)
    file.unlink()
    assert [await talk.step(), await talk.step()] == ["The rules in AGENTS.md no longer apply.", ""]


async def test_long_rules_are_cut(job):
    own = job.put(".claude/CLAUDE.md", "rule\n" * 20_000, under=job.user)
    news = await Conversation(job).step()
    assert len(news) < MAX_RULES_CHARACTERS + 400 and f"rest of {own} with read_file" in news
    assert "rule" in (await job.use(ReadFile, path=str(own))).text


async def test_rules_leave_most_of_a_small_window_to_the_work(job):
    job.set_up("full", context_window=16_000)
    for number in range(10):
        job.put(f".claude/rules/{number}.md", f"rule {number}\n" * 1000)
    news = await Conversation(job).step()
    assert len(news) < 18_000 and all(f".claude/rules/{number}.md" in news for number in range(10))
    assert "does not fit" in warnings(job)


async def test_skills_are_listed_and_load_on_demand(job):
    skill(job, "release", ">\r\n  Cut a\r\n  release")
    skill(job, "release", "An older copy", under=job.project.repo)
    saved = skill(job, "migrate", "Use when: tables change", under=job.project.repo)
    own = skill(job, "review", "My way", under=job.user)
    helper = job.put("notes.md", "More.", under=own.parent)
    assert (await Conversation(job).step()).splitlines()[1:] == [
        f"- migrate ({saved}): Use when: tables change",
        "- release (.agents/skills/release/SKILL.md): Cut a release",
        f"- review ({own}): My way",
    ]
    for path, text in {saved: "body of migrate", own: "body of review", helper: "More."}.items():
        assert text in (await job.use(ReadFile, path=str(path))).text


@pytest.mark.parametrize("many", [40, 200])
async def test_every_skill_is_named(job, many):
    for number in range(many):
        skill(job, f"skill-{number}-x", "words " * 300, under=job.user if number % 2 else None, tool=".claude")
    news = await Conversation(job).step()
    assert len(news) < SKILL_INDEX_CHARACTERS + 200 and news.count(": words words") == many
    assert all(f"- skill-{number}-x" in news for number in range(many))


async def test_skills_of_every_tool_in_the_repository_and_the_home(job):
    for tool in ("agents", "claude", "codex", "cursor", "gemini"):
        skill(job, f"{tool}-shared", "Ours", tool=f".{tool}")
        skill(job, f"{tool}-own", "Mine", under=job.user, tool=f".{tool}")
    job.put(".claude/skills/ops/backup/SKILL.md", "# Backup\n\nCopy the tables.")
    job.put(".claude/skills/deploy/SKILL.md", "---\ndisable-model-invocation: true\n---\nShip it.")
    (job.worktree / ".cursor/skills/again").symlink_to("../../.agents/skills/agents-shared")
    skill(job, "storybook", "For the web", under=job.worktree / "web", tool=".claude")
    talk = Conversation(job)
    news = await talk.step()
    assert news.count("): Ours") == news.count("): Mine") == 5 and "deploy" not in news and "storybook" not in news
    assert "- backup (.claude/skills/ops/backup/SKILL.md): Copy the tables." in news
    assert (await talk.step("web/a.js")).splitlines()[1:] == [
        "- storybook (web/.claude/skills/storybook/SKILL.md): For the web"
    ]
    skill(job, "fresh", "Just written")
    skill(job, "claude-own", "Reworded", under=job.user, tool=".claude")
    news = await talk.step()
    assert "Just written" in news and "Reworded" in news


async def test_a_repositorys_links_reveal_nothing_outside_it(job):
    private = job.put("private/SKILL.md", "---\ndescription: Private\n---\n", under=job.user)
    (job.worktree / "AGENTS.md").symlink_to(private)
    (job.worktree / ".agents/skills/by-file").mkdir(parents=True)
    (job.worktree / ".agents/skills/by-file/SKILL.md").symlink_to(private)
    (job.worktree / ".agents/skills/by-folder").symlink_to(private.parent)
    assert await Conversation(job).step() == ""
    with pytest.raises(ToolError, match="outside"):
        await job.use(ReadFile, path=str(private))
    assert warnings(job).count("leads out of the repository") == 3


NAMES = "AGENTS.md CLAUDE.md .claude/CLAUDE.md CLAUDE.local.md .claude/rules/a/b.md GEMINI.md .cursorrules"


@pytest.mark.parametrize("where", ["worktree", "checkout", "subfolder"])
async def test_each_tools_files_are_all_given(job, where):
    under = {"worktree": job.worktree, "checkout": job.project.repo, "subfolder": job.project.repo / "web"}[where]
    for name in NAMES.split():
        job.put(name, f"Règle de {name}, déjà vérifiée.\r\n".encode("utf-16"), under=under)
    news = await Conversation(job).step("web/a.js")
    assert [news.count(f"Règle de {name},") for name in NAMES.split()] == [1] * 7 and not job.events


async def test_the_users_own_rules_may_import_from_anywhere(job):
    job.put(".claude/CLAUDE.md", "Be brief. @~/notes/style.txt", under=job.user)
    job.put("notes/style.txt", "No emoji.", under=job.user)
    job.put(".gemini/GEMINI.md", "Use British spelling.", under=job.user)
    job.put("elsewhere/AGENTS.md", "Test first.", under=job.user)
    job.users_env["CODEX_HOME"] = str(job.user / "elsewhere")
    news = await Conversation(job).step()
    assert all(rule in news for rule in ("Be brief.", "No emoji.", "Use British spelling.", "Test first."))


async def test_an_override_takes_the_place_of_agents_md(job):
    job.put("AGENTS.md", "Usual.")
    override = job.put("AGENTS.override.md", "\n")
    talk = Conversation(job)
    assert "Usual." in await talk.step()
    override.write_text("For now.")
    assert await talk.step() == (
        "The rules in AGENTS.md no longer apply.\nRules for this repository, from AGENTS.override.md:\n\nFor now."
    )


async def test_one_text_is_given_once(job):
    job.put("AGENTS.md", "Use tabs.", under=job.project.repo)
    job.put("CLAUDE.md", "@AGENTS.md\n")
    (job.worktree / "GEMINI.md").symlink_to("AGENTS.md")
    for folder in ("api", "web"):
        job.put(f"{folder}/AGENTS.md", "Keep it small.")
        job.put(f"{folder}/CLAUDE.md", "Use tabs.")
    talk = Conversation(job)
    assert await talk.step() == "Rules for this repository, from AGENTS.md:\n\nUse tabs."
    assert (await talk.step("web/a")).endswith("web/AGENTS.md:\n\nKeep it small.")
    assert (await talk.step("api/a")).endswith("api/AGENTS.md:\n\nThe same as those given from web/AGENTS.md.")


async def test_a_rule_that_the_task_deleted_does_not_come_back_from_the_checkout(job):
    commit(job, {"AGENTS.md": "Committed."})
    job.put("AGENTS.md", "Edited in the checkout.", under=job.project.repo)
    talk = Conversation(job)
    assert (await talk.step()).endswith("Committed.")
    (job.worktree / "AGENTS.md").unlink()
    assert await talk.step() == "The rules in AGENTS.md no longer apply."


async def test_imports(job):
    text = (
        "See @docs/money.md, (@package.json) and **@docs/my\\ notes.md#top**.\n\n"
        "Mail ann@no.md or @ann. Use @types/node, @/components/ui, https://x.example/@no.md and `@no.md`.\n\n"
        "```\n@no.md\n```\n\n    @no.md\n\n<!-- Old: @no.md -->\n\n- @docs/gone.md\n"
    )
    files = {"CLAUDE.md": text, "no.md": "NEVER", "package.json": '{"a": "@no.md"}', "docs/my notes.md": "Noted."}
    commit(job, files | {"docs/money.md": "Pence. @../CLAUDE.md @deep/1.md"})
    (job.worktree / "GEMINI.md").symlink_to("CLAUDE.md")
    for hop in range(1, 7):
        job.put(f"docs/deep/{hop}.md", f"Hop {hop}. @{hop + 1}.md")
    talk = Conversation(job)
    news = await talk.step()
    assert news.count("Pence.") == news.count("Mail ann") == 1 and "NEVER" not in news and "Old:" not in news
    assert "Noted." in news and '{"a"' in news and "Hop 4." in news and "Hop 5." not in news
    assert warnings(job).count("not found") == 1 and "@docs/gone.md" in warnings(job) and "deep." in warnings(job)
    job.put("docs/gone.md", "Back.")
    assert await talk.step() == "Rules for this repository, from docs/gone.md, which CLAUDE.md imports:\n\nBack."


@pytest.mark.parametrize("how", ["import", "link"])
@pytest.mark.parametrize(
    ("path", "why"),
    [
        (".env", "not committed"),
        ("{repo}/.env", "not committed"),
        ("token.json", "not committed"),
        ("local/passwords.md", "git ignores"),
        ("{user}/diary.md", "out of the repository"),
        ("{repo}/.git/notes.md", "git's own data"),
    ],
)
async def test_no_secret_is_given(job, how, path, why):
    path = path.format(repo=job.project.repo, user=job.user)
    secret = job.put(path, "hunter2", under=job.project.repo)
    if how == "link":
        (job.worktree / "CLAUDE.local.md").symlink_to(path)
    else:
        job.put("CLAUDE.local.md", f"Read @{path}")
    assert "hunter2" not in await Conversation(job).step() and why in warnings(job)
    with pytest.raises(ToolError):
        await job.use(ReadFile, path=str(secret))


async def test_a_linked_skill_opens_no_other_file_of_the_checkout(job):
    file = job.put("config/SKILL.md", "Configure it.", under=job.project.repo)
    secret = job.put("config/.env", "hunter2", under=job.project.repo)
    (job.worktree / ".claude/skills").mkdir(parents=True)
    (job.worktree / ".claude/skills/config").symlink_to("../../config")
    assert str(file) in await Conversation(job).step()
    assert "Configure it." in (await job.use(ReadFile, path=str(file))).text
    with pytest.raises(ToolError):
        await job.use(ReadFile, path=str(secret))


async def test_odd_files_spoil_nothing_else(job):
    os.mkfifo(job.worktree / "AGENTS.md")
    (job.worktree / "GEMINI.md").symlink_to("GEMINI.md")
    job.put(".cursorrules", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    job.put(".claude/rules/fine.md", f"Fine. @{'x' * 5000}")
    (job.worktree / ".claude/rules/loop").symlink_to(".")
    assert (await Conversation(job).step("y" * 5000 + "/z")).count("Fine.") == 1
    assert "GEMINI.md is a link that leads nowhere" in warnings(job) and ".cursorrules is not text" in warnings(job)


@pytest.mark.parametrize(
    ("name", "front", "miss", "hit"),
    [
        (".claude/rules/a.md", 'paths:\n  - "src/**/*.{ts,tsx}"\n  - lib/*.js', "lib/deep/a.js", "src/a.tsx"),
        (".claude/rules/a.md", "paths:\n- **/*.py\n- !tests/**", "tests/a.py", "shop/a.py"),
        (".claude/rules/a.md", "paths: app/[id]/**", "app/a.ts", "app/[id]/page.ts"),
        (".cursor/rules/a.mdc", "description: Use when: typing\nglobs: *.{ts,tsx}, *.js", "a.py", "web/a.js"),
        (".cursor/rules/a.mdc", "description:\nglobs: [**/*.go, 'go.mod']\nalwaysApply: false", "a.py", "go.mod"),
        (".cursor/rules/a.mdc", 'globs: "docs/, *.rst"', "doc/a.md", "docs/deep/a.md"),
        ("web/.cursor/rules/a.mdc", "globs: src/*.ts", "web/a.ts", "web/src/a.ts"),
    ],
)
async def test_a_rule_with_patterns_waits_for_a_file_that_matches(job, name, front, miss, hit):
    job.put(name, f"---\n{front}\n---\nThe rule.\n")
    talk = Conversation(job)
    listed = await talk.step(miss)
    assert name in listed and "The rule." not in listed
    assert (await talk.step(hit)).endswith(f"{name}:\n\nThe rule.") and await talk.step(hit, miss) == ""


async def test_cursors_other_kinds_of_rule(job):
    commit(job, {"templates/service.ts": "class Service {}"})
    job.put(".cursor/rules/always.mdc", "---\nglobs: *.x\nalwaysApply: true\n---\nCopy @templates/service.ts")
    job.put(".cursor/rules/manual.mdc", "---\ndescription:\nglobs:\nalwaysApply: false\n---\nBy hand.")
    asked = job.put(".cursor/rules/db.mdc", "---\ndescription: For migrations\n---\nLock first.", job.project.repo)
    news = await Conversation(job).step()
    assert "Copy @templates/service.ts" in news and "class Service" not in news
    assert f"- {asked}: For migrations" in news
    assert "Lock first." not in news and "manual" not in news and not job.events
    assert "Lock first." in (await job.use(ReadFile, path=str(asked))).text


async def test_an_outside_agent_is_given_only_what_its_worktree_lacks(job):
    commit(job, {"AGENTS.md": "Committed."})
    job.put("CLAUDE.local.md", "Mine.", under=job.project.repo)
    job.put(".claude/CLAUDE.md", "At home.", under=job.user)
    assert await rules_not_in_worktree(job) == ["Rules for this repository, from CLAUDE.local.md:\n\nMine."]


def test_a_task_is_given_rules_without_our_key_and_warns_once(project):
    project.write({"CLAUDE.local.md": f"My key is {KEY}. @gone.md"})
    script = project.model.script(finish())
    task = project.rest(project.start(script))
    assert "My key is [hidden]." in script.seen[0].text
    project.cli("continue", task.id, "Again")
    assert len([notice for notice in project.events(project.rest(task), Notice) if "gone.md" in notice.text]) == 1
