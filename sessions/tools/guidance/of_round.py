"""One round's survey, made again when its files change or the agent enters a folder with rules of its own."""

import os
from pathlib import Path

from sessions.tools.guidance.survey import MARKERS, Places, Survey
from sessions.tools.round_context import RoundContext

_rounds: dict[str, "RoundGuidance"] = {}  # by task


class RoundGuidance:
    def __init__(self, job: RoundContext) -> None:
        self.root = job.worktree.resolve()
        self._places = Places(self.root, Path(job.task.repo), job.task.base, job.users_env)
        self._entered: set[str] = set()
        self._subfolders: set[str] = set()  # those of them that may have rules
        self._survey: Survey | None = None
        self.enter(job.task.folder)

    @classmethod
    def of(cls, job: RoundContext) -> "RoundGuidance":
        if job.task.id not in _rounds:
            _rounds[job.task.id] = cls(job)
            job.resources.callback(_rounds.pop, job.task.id)
        return _rounds[job.task.id]

    def enter(self, path: str) -> str | None:
        """Returns the path from the root, if it is below the root."""
        place = Path(os.path.normpath(self.root / path.removeprefix(f"{self._places.checkout}/")))
        if "\0" in path or self.root not in place.parents:
            return None
        parts = place.relative_to(self.root).parts
        for length, name in enumerate(parts, 1):
            if name in MARKERS:  # what lies below is the rules themselves
                break
            folder = "/".join(parts[:length])
            if folder not in self._entered or not MARKERS.isdisjoint(parts[length : length + 1]):
                self._entered.add(folder)
                if folder not in self._subfolders and self._places.has_markers(folder):
                    self._subfolders.add(folder)
                    self._survey = None
        return "/".join(parts)

    def current(self) -> Survey | None:
        """The last survey, if it still holds."""
        return self._survey if self._survey and not self._survey.watch.changed() else None

    def survey(self) -> Survey:
        """It blocks, unless the last survey still holds."""
        self._survey = self.current() or Survey(self._places, self._subfolders)
        return self._survey


def readable_places(job: RoundContext) -> list[Path]:
    """What may be read outside the worktree: the folder of each skill on offer, and the file of each rule."""
    survey = RoundGuidance.of(job).survey()
    places = [rule.file.real for rule in survey.rules]
    for folder, found in survey.found.items():
        for skill in found.skills:
            # A repository's link must not open some other folder of the checkout, with its ignored files.
            real = skill.file.real
            whole = folder is None or real.parent.parent.name == "skills" or str(real).endswith(f"/{skill.file.name}")
            places.append(real.parent if whole else real)
    return places
