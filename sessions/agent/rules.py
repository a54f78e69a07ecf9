"""What the model is told of the rules, and of the skills and MCP tools that it can use.

Each text is appended to the conversation, and again when it changes or is compacted away, so the cached prefix holds.
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence

from sessions.text import one_line, well_formed
from sessions.tools.guidance import wording
from sessions.tools.guidance.of_round import RoundGuidance
from sessions.tools.guidance.rule_files import RuleFile
from sessions.tools.guidance.sources import Omission
from sessions.tools.guidance.survey import Survey
from sessions.tools.mcp.servers import Servers
from sessions.tools.round_context import RoundContext

_NOTES_SHOWN = 3

_RuleKey = tuple[str, str | None, tuple[str, ...]]


class Rules:
    def __init__(self, job: RoundContext) -> None:
        self._job, self._guidance = job, RoundGuidance.of(job)
        self._survey: Survey | None = None
        self._paths: set[str] = set()  # that the agent has worked on
        self._applied: dict[_RuleKey, None] = {}  # in the order in which they came to apply
        self._texts: dict[str, str] = {}  # by what they are about
        self._from_files: dict[str, str] = {}
        self._reported: set[Omission] = set()

    async def news(self, touched: Sequence[str], known: Callable[[str], bool]) -> list[str]:
        """The texts that the model lacks, now that it has worked on the `touched` paths."""
        paths = set(filter(None, map(self._guidance.enter, touched))) - self._paths
        self._paths |= paths
        # A few calls of stat cost less than a trip to a thread.
        survey = self._guidance.current() or await asyncio.to_thread(self._guidance.survey)
        if survey is not self._survey:
            self._apply(survey, self._paths)
            self._survey, self._from_files = survey, self._word(survey)
        elif paths and self._apply(survey, paths):
            self._from_files = self._word(survey)
        before, self._texts = self._texts, dict(self._from_files)
        if self._job.servers:
            self._texts["The MCP servers"] = await Servers.of(self._job).index()
        gone = [f"{subject} no longer apply." for subject in before if subject not in self._texts]
        # A file that changed back is news too, though the model has seen that text before.
        return gone + [text for key, text in self._texts.items() if before.get(key, text) != text or not known(text)]

    def _apply(self, survey: Survey, paths: set[str]) -> bool:
        waiting = (rule for rule in survey.rules if _key(rule) not in self._applied)
        due = [_key(rule) for rule in waiting if rule.always or any(map(rule.applies_to, paths))]
        self._applied |= dict.fromkeys(due)
        return bool(due)

    def _word(self, survey: Survey) -> dict[str, str]:
        root, rules = self._guidance.root, {_key(rule): rule for rule in survey.rules if not rule.on_request}
        # A character for each token of the window is about a quarter of it.
        room = min(wording.ALL_RULES_CHARACTERS, self._job.model.window)
        texts, notes = wording.rule_texts((rules[key] for key in self._applied if key in rules), root, room)
        general = [skill for folder, found in survey.found.items() if not folder for skill in found.skills]
        for folder, found in survey.found.items():
            where = f" for {folder}/" if folder else " of the user's" if folder is None else ""
            if others := [rule for rule in found.rules if not rule.always and not rule.importer]:
                texts[f"The further rules{where} listed earlier"] = wording.rule_index(others, root)
            if skills := found.skills if folder else general if folder == "" else []:
                index = wording.skill_index(skills, folder or "", root, min(wording.SKILL_INDEX_CHARACTERS, room // 2))
                texts[f"The skills{where} listed earlier"] = index
            notes += found.rule_notes + found.skill_notes
        self._report(notes)
        return {well_formed(subject): self._job.mask.hide(well_formed(text)) for subject, text in texts.items()}

    def _report(self, notes: Iterable[Omission]) -> None:
        if new := [note for note in dict.fromkeys(notes) if not note.intended and note not in self._reported]:
            self._reported.update(new)
            said = " ".join(one_line(str(note), 400) for note in new[:_NOTES_SHOWN])
            more = f" `agent-view doctor` lists {len(new) - _NOTES_SHOWN} more." if len(new) > _NOTES_SHOWN else ""
            self._job.warn(f"Rules and skills: {said}{more}")


async def rules_not_in_worktree(job: RoundContext) -> list[str]:
    """For an outside agent, which finds all the others by itself."""
    guidance = RoundGuidance.of(job)
    rules = (await asyncio.to_thread(guidance.survey)).rules
    unseen = [rule for rule in rules if rule.folder is not None and rule.file.users_own and not rule.on_request]
    texts, _ = wording.rule_texts(unseen, guidance.root, wording.ALL_RULES_CHARACTERS)
    return [job.mask.hide(well_formed(text)) for text in texts.values()]


def _key(rule: RuleFile) -> _RuleKey:
    return rule.file.name, rule.folder, rule.globs
