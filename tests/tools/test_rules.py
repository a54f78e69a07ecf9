import pytest

from sessions.agent.rules import MAX_RULES_CHARACTERS, SKILL_INDEX_CHARACTERS, Rules
from sessions.tools.files import ReadFile
from sessions.tools.tool import ToolError


class Conversation:
    def __init__(self, job):
        self.rules, self.context = Rules(job), []

    async def step(self, *touched):
        news = await self.rules.news(touched, self.context.__contains__)
        self.context += news
        return "\n".join(news)


def skill(job, name, description, under=None):
    text = f"\ufeff---\r\nname: {name}\r\ndescription: {description}\r\n---\r\nThe body of {name}.\r\n"
    return job.put(f".agents/skills/{name}/SKILL.md", text, under)


async def test_rules_are_given_once_and_again_after_compaction(job):
    job.put("AGENTS.md", "\ufeffUse tabs.\r\n")
    job.put("CLAUDE.md", "Use spaces.")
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
    job.put("AGENTS.md", "rule\n" * 100_000)
    news = await Conversation(job).step()
    assert len(news) < MAX_RULES_CHARACTERS + 200 and "read_file" in news


async def test_skills_are_listed_and_load_on_demand(job):
    skill(job, "release", ">\r\n  Cut a\r\n  release")
    skill(job, "release", "An older copy", under=job.project.repo)
    saved = skill(job, "migrate", "Use when: tables change", under=job.project.repo)
    own = skill(job, "review", "My way", under=job.user)
    helper = job.put("notes.md", "More.", under=own.parent)
    assert (await Conversation(job).step()).splitlines()[1:] == [
        "- release (.agents/skills/release/SKILL.md): Cut a release",
        f"- migrate ({saved}): Use when: tables change",
        f"- review ({own}): My way",
    ]
    for path, text in {saved: "body of migrate", own: "body of review", helper: "More."}.items():
        assert text in (await job.use(ReadFile, path=str(path))).text


async def test_the_skill_index_has_a_budget(job):
    for number in range(200):
        skill(job, f"skill-{number}", "words " * 300)
    news = await Conversation(job).step()
    assert len(news) < SKILL_INDEX_CHARACTERS + 200 and "more did not fit" in news


async def test_a_repositorys_links_reveal_nothing_outside_it(job):
    private = job.put("private/SKILL.md", "---\ndescription: Private\n---\n", under=job.user)
    (job.worktree / "AGENTS.md").symlink_to(private)
    (job.worktree / ".agents/skills/by-file").mkdir(parents=True)
    (job.worktree / ".agents/skills/by-file/SKILL.md").symlink_to(private)
    (job.worktree / ".agents/skills/by-folder").symlink_to(private.parent)
    assert await Conversation(job).step() == ""
    with pytest.raises(ToolError, match="outside"):
        await job.use(ReadFile, path=str(private))
