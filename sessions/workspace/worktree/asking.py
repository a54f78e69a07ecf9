"""A quick question to one of the user's tools."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

_SECONDS = 30


def ask(folder: Path, env: Mapping[str, str], name: str, *arguments: str) -> str | None:
    """What it printed, or None if it is not installed or gave no answer."""
    if not (program := shutil.which(name, path=env.get("PATH", ""))) or not Path(program).is_absolute():
        return None
    try:
        asked = subprocess.run(
            [program, *arguments], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return os.fsdecode(asked.stdout)
