"""What `read_file` may read outside the worktree, so that the model can load a skill or the rest of a rule."""

from pathlib import Path

from sessions.tools.guidance.of_round import RoundGuidance
from sessions.tools.round_context import RoundContext


def skill_folders(job: RoundContext) -> list[Path]:
    """The folder of each skill that the model is offered, and the file of each rule."""
    survey = RoundGuidance.of(job).survey()
    places = [rule.file.real for rule in survey.rules]
    for folder, found in survey.found.items():
        for skill in found.skills:
            # A repository's link must not open some other folder of the checkout, with its ignored files.
            real = skill.file.real
            whole = folder is None or real.parent.parent.name == "skills" or str(real).endswith(f"/{skill.file.name}")
            places.append(real.parent if whole else real)
    return places
