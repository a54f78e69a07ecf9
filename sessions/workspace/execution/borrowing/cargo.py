"""Cargo goes by files' times, so in a build folder that worktrees share it would test another one's code."""

import contextlib
import tomllib
from collections.abc import Mapping
from pathlib import Path

_VARIABLES = {"target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"), "build-dir": ("CARGO_BUILD_BUILD_DIR",)}


def unshared_folders(env: Mapping[str, str], own: Path) -> dict[str, str]:
    """The variables that replace each shared build folder with one in `own`."""
    configured = _build_settings(Path(env.get("CARGO_HOME") or Path(env.get("HOME", "/"), ".cargo")))
    return {
        names[0]: str(own / f"cargo-{setting}")
        for setting, names in _VARIABLES.items()
        if setting in configured or any(env.get(name, "").startswith(("/", "..", "{")) for name in names)
    }


def _build_settings(cargo_home: Path) -> set[str]:
    with contextlib.suppress(OSError, ValueError):  # cargo itself says what is wrong with the file
        return set(tomllib.loads((cargo_home / "config.toml").read_text("utf-8-sig")).get("build", {}))
    return set()
