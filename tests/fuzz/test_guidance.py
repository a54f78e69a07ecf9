"""Whatever is in a repository's rules and skills, the model gets text of a bounded size, or the user a note."""

import os

import pytest
from hypothesis import example, given

from sessions.tools.guidance import wording
from sessions.tools.guidance.survey import Places, Survey
from tests.fuzz.damage import examples, spliced

RULE = """---
name: style
description: "Use when: writing"
paths:
  - "src/**/*.{ts,tsx}"
globs: *.py, [a]/*
---
See @other.md, @./AGENTS.md and `@code`. <!-- @hidden.md -->
"""
PIECES = [
    *"\n\r\t\0 \"'`{}[],*!@/\\#:|>?",
    *("&a ", "*a ", "- ", "{a,b}", "../", "@~/", "@a/", "<!--", "-->", "\n---\n", "\\ud800", "\\0", "\\UFFFFFFFF"),
]
FILES = ("AGENTS.md", ".claude/rules/a.md", ".cursor/rules/a.mdc", ".claude/skills/a/SKILL.md")


@pytest.fixture
def root(tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "other.md").write_text("Back to @AGENTS.md\n")
    return tmp_path


def survey_of(root, text=None):
    for name in FILES if text is not None else ():
        (root / name).write_text(text)
    survey = Survey(Places(root, root, None, {}))
    found = survey.found[""]
    return survey, [str(note) for note in (*found.rule_notes, *found.skill_notes)]


@examples(50)
@given(spliced([RULE], PIECES))
@example(RULE.replace("writing", "\\UFFFFFFFF").replace("src", "\\ud800"))
@example(RULE.replace('"Use when: writing"', f"[&a {'x' * 10_000}{', *a' * 5000}]"))
@example(RULE.replace('"src/**/*.{ts,tsx}"', f"&a {'x' * 900}" + "\n  - *a" * 5000))
def test_any_rule_or_skill(root, text):
    survey, notes = survey_of(root, text)
    texts, _ = wording.rule_texts(survey.rules, root, wording.ALL_RULES_CHARACTERS)
    given = [*texts.values(), wording.rule_index(survey.rules, root), wording.skill_index(survey.skills, "", root, 999)]
    assert len("".join([*given, *notes]).encode()) < 40 * len(text) + 10_000
    assert all(rule.globs for rule in survey.rules if rule.applies_to("src/a/b.ts"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (RULE.replace("writing", "x" * 50_000), "over 50,000 characters of front matter"),
        (RULE.replace("src", "{a,b}" * 200), "pattern of over 1,000 characters"),
        (" ".join(f"@name{number}" for number in range(1001)), "imports that were not followed"),
        ("x" * 2_000_001, "over 2 MB"),
    ],
    ids=["front matter", "pattern", "imports", "file"],
)
def test_past_a_limit_the_user_is_told(root, text, said):
    assert any(said in note for note in survey_of(root, text)[1])


def test_colours_from_a_terminal_hide_no_field(root):
    survey, _ = survey_of(root, RULE.replace("description", "\x1b[32mdescription\x1b[0m"))
    assert [(skill.name, skill.description) for skill in survey.skills] == [("style", "Use when: writing")]


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path)], ids=["pipe", "dir", "loop"])
def test_what_is_no_file_is_passed_over(root, make):
    for name in FILES:
        make(root / name)
    survey, _ = survey_of(root)
    assert (survey.rules, survey.skills) == ([], [])
