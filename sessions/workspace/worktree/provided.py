"""The record of what a worktree was given, as opposed to what its task made."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

FILE_NAME = "provided.json"


@dataclass(frozen=True)
class Provided:
    private: list[str] = field(default_factory=list)  # paths that come from the checkout, and are never committed
    generated: dict[str, str] = field(default_factory=dict)  # outside git, copied in or by the set-up, with stamps
    checked: dict[str, str] = field(default_factory=dict)  # the same, for what the check wrote
    hidden: dict[str, str] = field(default_factory=dict)  # files that the set-up hid from git, and their digests
    lent: list[str] = field(default_factory=list)  # the user's dependency folders, in full
    stand_ins: dict[str, str] = field(default_factory=dict)  # for a lent folder that is not mounted, the task's own
    lent_environment: str | None = None  # the lent virtual environment that commands get as the active one
    own_environment: str | None = None  # one that the set-up made outside the worktree
    mise_trusted: bool = False
    setup: str | None = None  # a digest of the set-up and its lock files, once it has run here
    set_off_by_agent: bool = False  # a confined agent's lock files have made the set-up run
    before_setup: dict[str, str] | None = None  # the stamps from before a first set-up, until it has ended

    @classmethod
    def read(cls, task_folder: Path) -> "Provided":
        try:
            return cls(**json.loads((task_folder / FILE_NAME).read_text()))
        except FileNotFoundError:
            return cls()

    def write(self, task_folder: Path) -> None:
        draft = task_folder / f"{FILE_NAME}.new"
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(task_folder / FILE_NAME)
